"""A corpus folder while one writer holds it: the lock, the staging area and the commit."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from pipeline.errors import CorpusError
from pipeline.store import files
from pipeline.store.manifest import MANIFEST, WORK, Manifest

_OUR_FOLDERS = re.compile(r"shards|drops|index|vocabulary|fingerprints-\d+")
_OUR_FILES = re.compile(r"\d{6,}-[0-9a-f]{16}\.arrow")


class Folder:
    """Files are written under `staging`, and join the corpus only when the manifest names them."""

    def __init__(self, path: Path, overwrite: bool) -> None:
        self.path, self.staging = path, path / WORK / "staging"
        self._overwrite = overwrite
        self._lock = FileLock(path / WORK / "lock", blocking=False)

    def __enter__(self) -> Self:
        self._refuse_foreign()
        (self.path / WORK).mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise CorpusError(f"Another build is writing {self.path}. Wait for it.") from None
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if not any(self.staging.glob("checkpoint-*")):
                shutil.rmtree(self.staging, ignore_errors=True)
        finally:
            self._lock.release()

    def manifest(self) -> Manifest | None:
        """The finished corpus that is here, if any."""
        if not (self.path / MANIFEST).exists():
            return None
        try:
            return Manifest.load(self.path)
        except CorpusError:
            if self._overwrite:
                return None
            raise

    def checkpoints(self, build: str | None) -> list[dict[str, Any]]:
        """The intact checkpoints of an interrupted run of `build`. Other staged work is removed."""
        found: list[dict[str, Any]] = []
        with suppress(CorpusError, OSError, ValueError, KeyError):  # Damaged work is done again.
            while build and (path := self._checkpoint_path(len(found))).exists():
                checkpoint = json.loads(path.read_bytes())
                if checkpoint["build"] != build:
                    break
                for entry in checkpoint["files"].values():
                    self._unpublish(entry)
                    files.check_content(self.staging, entry)
                found.append(checkpoint)
        if not found:
            shutil.rmtree(self.staging, ignore_errors=True)
        for path in sorted(self.staging.glob("checkpoint-*"))[len(found) :]:
            path.unlink()
        for path in self.staging.glob("corpusmill-*"):
            shutil.rmtree(path)
        self.staging.mkdir(exist_ok=True)
        return found

    def save_checkpoint(self, number: int, checkpoint: dict[str, Any]) -> None:
        content = json.dumps(checkpoint).encode()
        files.replace_file(self._checkpoint_path(number), content, self.staging / "draft")

    def commit(self, manifest: Manifest) -> None:
        for entry in manifest.entries():
            staged, final = self.staging / entry["path"], self.path / entry["path"]
            if staged.exists():
                final.parent.mkdir(exist_ok=True)
                # A name holds a checksum, so this never changes a file of the old corpus.
                staged.replace(final)
        files.replace_file(self.path / MANIFEST, manifest.to_bytes(), self.staging / "draft")
        shutil.rmtree(self.staging)
        self.sweep(manifest)

    def sweep(self, manifest: Manifest) -> None:
        """Delete the files that corpusmill wrote and `manifest` does not name."""
        named = {self.path / entry["path"] for entry in manifest.entries()}
        for path in self.path.glob("*/*.arrow"):
            ours = _OUR_FOLDERS.fullmatch(path.parent.name) and _OUR_FILES.fullmatch(path.name)
            if ours and path not in named:
                with suppress(PermissionError):  # Windows, while a reader has it mapped.
                    path.unlink()

    def _unpublish(self, entry: files.FileEntry) -> None:
        """Stage again a file that an interrupted commit had already moved."""
        if not (self.staging / entry["path"]).exists():
            shutil.copyfile(self.path / entry["path"], self.staging / entry["path"])

    def _checkpoint_path(self, number: int) -> Path:
        return self.staging / f"checkpoint-{number:06}.json"

    def _refuse_foreign(self) -> None:
        if self.path.is_file():
            raise CorpusError(f"{self.path} is a file. A corpus needs a folder.")
        if not self.path.exists() or (self.path / WORK).is_dir():
            return
        if (self.path / MANIFEST).exists():
            Manifest.load(self.path)
        elif not self._overwrite and any(not p.name.startswith(".") for p in self.path.iterdir()):
            raise CorpusError(
                f"{self.path} holds other files. Choose an empty folder, or pass --overwrite to "
                "put the corpus beside them."
            )
