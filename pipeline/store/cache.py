"""Batches of remote shards on the local disk, within a bound. Processes share it."""

import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
from platformdirs import user_cache_path

from pipeline import limits
from pipeline.errors import SettingError


def cached(name: str, download: Callable[[], bytes], refresh: bool = False) -> pa.Buffer:
    """`download()`, kept under a name that stands for its content."""
    path = user_cache_path("corpusmill") / "batches" / name
    if not refresh:
        with suppress(OSError), pa.memory_map(str(path)) as file:
            os.utime(path)
            return file.read_buffer()
    data, draft = download(), path.with_name(uuid.uuid4().hex)
    with suppress(OSError):  # Without a writable cache, every read is a download.
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if _make_room(path.parent, len(data)):
            draft.write_bytes(data)
            draft.replace(path)
    return pa.py_buffer(data)


def _make_room(folder: Path, size: int) -> bool:
    """Delete what was used longest ago."""
    try:
        room = float(os.environ.get("CORPUSMILL_CACHE_GB", limits.CACHE_GB)) * 1e9 - size
    except ValueError:
        raise SettingError("CORPUSMILL_CACHE_GB must be a number, such as 20.") from None
    held = [(path.stat(), path) for path in folder.iterdir()]
    left = room
    for stat, path in sorted(held, key=lambda pair: -pair[0].st_mtime_ns):
        if (left := left - stat.st_size) < 0:
            with suppress(OSError):
                path.unlink()
    return room >= 0
