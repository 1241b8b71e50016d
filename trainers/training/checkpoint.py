"""A run in one safetensors file, which only the same run picks up again."""

import json
import logging
from dataclasses import asdict
from typing import Any, NamedTuple

from safetensors import SafetensorError, safe_open

from trainers.saved import CHECKPOINT, Arrays, ModelFolder, fingerprint, pack
from trainers.training.record import Record

log = logging.getLogger("trainers")


class Checkpoint(NamedTuple):
    record: Record
    state: Arrays
    best: Arrays


def write_checkpoint(folder: ModelFolder, identity: Any, checkpoint: Checkpoint) -> None:
    arrays = prefixed("state", checkpoint.state) | prefixed("best", checkpoint.best)
    metadata = {"identity": fingerprint(identity), "record": json.dumps(asdict(checkpoint.record))}
    folder.write(CHECKPOINT, pack(arrays, metadata))


def read_checkpoint(folder: ModelFolder, identity: Any) -> Checkpoint | None:
    if folder.path is None or not (folder.path / CHECKPOINT).exists():
        return None
    try:
        with safe_open(folder.path / CHECKPOINT, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("identity") != fingerprint(identity):
                log.warning("The checkpoint is of other data or settings; starting afresh.")
                return None
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    except SafetensorError:
        log.warning("The checkpoint is damaged; starting afresh.")
        return None
    record = Record(**json.loads(metadata["record"]))
    return Checkpoint(record, section("state", arrays), section("best", arrays))


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    """Name arrays so that they can share a file with others."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def section(prefix: str, arrays: Arrays) -> Arrays:
    """Undo `prefixed`."""
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}
