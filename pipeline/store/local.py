"""A corpus folder on a disk: one writer holds an OS lock, and files are moved into place."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from pipeline.errors import CorpusError
from pipeline.store import files
from pipeline.store.files import FileEntry
from pipeline.store.folder import Folder
from pipeline.store.manifest import WORK, Manifest
from pipeline.store.parts import Part
from pipeline.urls import Location


class LocalFolder(Folder):
    path: Path
    staging: Path

    def __enter__(self) -> Self:
        if self.path.is_file():
            raise CorpusError(f"{self.path} is a file. A corpus needs a folder.")
        if self.path.exists() and not (self.path / WORK).is_dir():
            self._refuse_foreign(child.name for child in self.path.iterdir())
        (self.path / WORK).mkdir(parents=True, exist_ok=True)
        self.staging = self.scratch = self.path.absolute() / WORK / "staging"
        self._lock = FileLock(self.path / WORK / "lock", blocking=False)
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

    def check(self, root: Location, entries: Iterable[FileEntry]) -> None:
        for entry in entries:
            if root == self.staging and not (staged := self.staging / entry["path"]).exists():
                for moved in self.path.glob(f"*/*-{entry['checksum']}.arrow"):
                    shutil.copyfile(moved, staged)  # A commit was interrupted.
            files.check_content(root, entry)

    def checkpoints(self, build: str | None) -> list[Part]:
        """Other staged work is removed."""
        if not (found := super().checkpoints(build)):
            shutil.rmtree(self.staging, ignore_errors=True)
        for path in self.staging.glob("*.draft"):
            path.unlink(missing_ok=True)
        for path in self.staging.glob("corpusmill-*"):
            shutil.rmtree(path)
        self.staging.mkdir(exist_ok=True)
        return found

    def commit(self, manifest: Manifest) -> None:
        for entry in manifest.entries():
            staged, final = self.staging / files.staged_name(entry), self.path / entry["path"]
            if staged.exists():
                final.parent.mkdir(exist_ok=True)
                # A name holds a checksum, so this never changes a file of the old corpus.
                staged.replace(final)
        self._point.commit(manifest.to_bytes(), self.staging / "draft")
        shutil.rmtree(self.staging, ignore_errors=True)
        self.sweep(manifest)

    def sweep(self, manifest: Manifest) -> None:
        named = {entry["path"] for entry in manifest.entries()}
        for path in self.path.glob("*/*.arrow"):
            if (name := f"{path.parent.name}/{path.name}") not in named and files.is_ours(name):
                with suppress(PermissionError):  # Windows, while a reader has it mapped.
                    path.unlink()
