"""The saved-model folder: safetensors and JSON, with `model.json` as the only commit point.

Data files are named after their checksum. So a new model never writes over the files of the one
it replaces, and a kill at any moment leaves one of the two whole.
"""

import json
import logging
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
import xxhash
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from pipeline import CommitPoint, CorpusmillError, Location, Url, locate

log = logging.getLogger("trainers")

FORMAT = "corpusmill-model"
VERSION = 1
CHECKPOINT = "checkpoint.safetensors"
METRICS, LOSS_PLOT = "metrics.jsonl", "loss.svg"
_MANIFEST = "model.json"
_LOCK = ".lock"
_PARTIAL = ".partial"
_NEXT = "next-"  # Marks the reports of a run while the folder still holds an earlier model.
_UPLOADED = re.compile(r"[\w.]+-[0-9a-f]{16}\.\w+")

Arrays = dict[str, np.ndarray]


class ModelError(CorpusmillError):
    """A model folder is missing, unfinished, damaged, in use or holds something else."""


@dataclass(frozen=True)
class SavedModel:
    """What `ModelFolder.save` was given."""

    kind: str
    settings: dict[str, Any]
    arrays: Arrays
    documents: dict[str, Any]


class ModelFolder:
    """A folder held for writing. Enter it before training, so that a bad path fails early.

    With `path=None` nothing is written. For a URL, `path` is a folder in the user's cache that
    holds the lock and the checkpoint, and `save` uploads the model.
    """

    def __init__(self, path: str | Path | None) -> None:
        self._home = home = None if path is None else locate(path)
        if isinstance(home, Url):
            home = user_cache_path("corpusmill") / "training" / _checksum(str(home).encode())
        self.path = home
        self._identity: str | None = None
        self._reports: dict[str, bytes] = {}
        self._draft = ""

    def __enter__(self) -> Self:
        if self.path is None or self._home is None:
            return self
        self._point = CommitPoint(self._home, _MANIFEST)
        if isinstance(self._home, Url):
            _check_writable(self._home)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            is_new = all(file.name in (_LOCK, _PARTIAL) for file in self.path.iterdir())
            if not is_new and self.path == self._home and _find_manifest(self.path) is None:
                raise _foreign(self.path)
            self._lock = FileLock(self.path / _LOCK)
            self._lock.acquire(blocking=False)
        except Timeout:
            raise ModelError(f"Another process is training into {self._home}.") from None
        except OSError as error:
            raise ModelError(f"Cannot write a model to {self.path}: {error.strerror}.") from None
        if is_new and self.path == self._home:
            self._commit(kind=None, files={})
        elif (manifest := _find_manifest(self.path)) and manifest["kind"]:
            self._draft = _NEXT
        return self

    def __exit__(self, *_: object) -> None:
        if self.path is not None:
            self._lock.release()

    def finished(self, kind: str, identity: Any) -> SavedModel | None:
        """The model here, if it is whole and the very run that `identity` names has made it.

        `identity` is JSON that names the data and the settings; `save` records it. A model of
        another kind is refused, as replacing it is more likely a slip than a wish.
        """
        self._identity = fingerprint(identity)
        if self._home is None or (manifest := _find_manifest(self._home)) is None:
            return None
        if manifest["kind"] not in (None, kind):
            raise ModelError(
                f"{self._home} holds a '{manifest['kind']}' model. Choose another folder."
            )
        if manifest.get("identity") == self._identity:
            with suppress(ModelError):
                saved = read_model(self._home)
                log.info("%s is up to date: same data, same settings.", self._home)
                return saved
        return None

    def report(self, name: str, text: str) -> None:
        """Write a file about this run. It goes when another model replaces this one."""
        self._reports[name] = text.encode()
        self.write(self._draft + name, self._reports[name])

    def write(self, name: str, data: bytes) -> None:
        """Replace one file, all at once."""
        if self.path is None:
            return
        try:
            with (self.path / _PARTIAL).open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            (self.path / _PARTIAL).replace(self.path / name)
        except OSError as error:
            raise ModelError(f"Cannot write {self.path / name}: {error.strerror}.") from None

    def save(
        self, kind: str, settings: Mapping[str, Any], arrays: Arrays, **documents: Any
    ) -> None:
        """Commit a model, then remove its checkpoint and the model that it replaces."""
        if self.path is None or (home := self._home) is None:
            return
        contents = {"weights.safetensors": pack(arrays)}
        for name, value in documents.items():
            contents[f"{name}.json"] = json.dumps(value, ensure_ascii=False).encode()
        replaced = _find_manifest(home) or {}
        files = {}
        for name, data in contents.items():
            files[name] = _checksum(data)
            self._store(_stored_name(name, files[name]), data)
        self._commit(
            kind=kind,
            identity=self._identity,
            settings=dict(settings),
            files=files,
            reports=sorted(self._reports),
        )
        outdated = [
            _stored_name(*file) for file in replaced.get("files", {}).items() - files.items()
        ]
        outdated += [Path(name).name for name in replaced.get("reports", [])]
        for name in set(outdated) - self._reports.keys():
            (home / name).unlink(missing_ok=True)
        for name, data in self._reports.items():
            self._store(name, data)
        # Also those of a run that was killed.
        drafts = {self._draft + name for name in (METRICS, LOSS_PLOT, *self._reports)}
        for name in {CHECKPOINT, *drafts} - set(self._reports if self.path == home else ()):
            (self.path / name).unlink(missing_ok=True)

    def _store(self, name: str, data: bytes) -> None:
        if isinstance(self._home, Url):
            (self._home / name).write_bytes(data)
        else:
            self.write(name, data)

    def _commit(self, **entries: Any) -> None:
        manifest = {"format": FORMAT, "version": VERSION, **entries}
        content = json.dumps(manifest, ensure_ascii=False, indent=2).encode()
        try:
            self._point.commit(content, Path(self.path or "", _PARTIAL))
        except FileExistsError:
            raise ModelError(f"Another process has saved a model to {self._home}.") from None
        except OSError as error:
            raise ModelError(f"Cannot write a model to {self._home}: {error.strerror}.") from None


def _check_writable(url: Url) -> None:
    if url.is_web:
        raise ModelError(f"{url} can only be read. Save the model in a folder or at s3://.")
    # Data files without a manifest are what an interrupted upload leaves.
    if _find_manifest(url) is None and not all(map(_UPLOADED.fullmatch, url.files())):
        raise _foreign(url)


def _foreign(folder: Location) -> ModelError:
    return ModelError(
        f"{folder} holds files that are not a corpusmill model. Choose a new or empty folder."
    )


def read_model(path: str | Location, kind: str | None = None) -> SavedModel:
    """Read a model folder, of `kind` if given, and check every file against its checksum."""
    folder = locate(path)
    manifest = _find_manifest(folder)
    if manifest is None:
        raise ModelError(
            f"{folder} is not a model: it has no readable {_MANIFEST}. "
            "Give the folder that `corpusmill train --out` wrote."
        )
    if manifest["kind"] is None:
        raise ModelError(
            f"Training into {folder} has not finished. Run the same command again to resume it."
        )
    if kind not in (None, manifest["kind"]):
        raise ModelError(f"{folder} holds a '{manifest['kind']}' model, not a '{kind}' model.")
    contents = {}
    for name, checksum in manifest["files"].items():
        file = folder / _stored_name(name, checksum)
        if not file.is_file() or _checksum(data := file.read_bytes()) != checksum:
            raise ModelError(f"{file} is missing or damaged. Copy or train the model again.")
        contents[name] = data
    arrays = safetensors.numpy.load(contents.pop("weights.safetensors"))
    documents = {Path(name).stem: json.loads(data) for name, data in contents.items()}
    return SavedModel(manifest["kind"], manifest["settings"], arrays, documents)


def pack(arrays: Arrays, metadata: dict[str, str] | None = None) -> bytes:
    """The arrays as a safetensors file. That library would misread a strided array."""
    dense = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(dense, metadata)


def fingerprint(identity: Any) -> str:
    """A short name for a run. Another release may train differently, so it counts too."""
    return _checksum(json.dumps([version("corpusmill"), identity], sort_keys=True).encode())


def _find_manifest(folder: Location) -> dict[str, Any] | None:
    try:
        manifest = json.loads(CommitPoint(folder, _MANIFEST).path.read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        return None
    if manifest["version"] > VERSION:
        raise ModelError(
            f"{folder} is in model format {manifest['version']}, which needs a newer corpusmill."
        )
    return manifest


def _checksum(data: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(data)


def _stored_name(name: str, checksum: str) -> str:
    # Taking the last part keeps an edited manifest from pointing outside its folder.
    return Path(f"{Path(name).stem}-{checksum}{Path(name).suffix}").name
