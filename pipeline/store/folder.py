"""A corpus folder while it is written: the staging area, its checkpoints, and the commit."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from pipeline.errors import CorpusError
from pipeline.store import files
from pipeline.store.commits import CommitPoint, replace_file
from pipeline.store.files import FileEntry
from pipeline.store.manifest import MANIFEST, Manifest
from pipeline.store.parts import Part
from pipeline.urls import Location


class Folder(ABC):
    """Files are written under `staging`, and join the corpus only when the manifest names them."""

    path: Location
    staging: Location
    #: Where the run's scratch files go; None for the system's temporary folder.
    scratch: Path | None = None

    def __init__(self, path: Location, overwrite: bool) -> None:
        self.path, self._overwrite = path, overwrite
        self._build: str | None = None
        self._checkpoints = 0

    @abstractmethod
    def __enter__(self) -> Self: ...

    @abstractmethod
    def __exit__(self, *_: object) -> None: ...

    @abstractmethod
    def check(self, root: Location, entries: Iterable[FileEntry]) -> None:
        """Raise a `CorpusError` if one of these files shows damage."""

    @abstractmethod
    def commit(self, manifest: Manifest) -> None: ...

    @abstractmethod
    def sweep(self, manifest: Manifest) -> None:
        """Delete what an interrupted commit of `manifest` has left behind."""

    def manifest(self) -> Manifest | None:
        """The finished corpus that is here, if any. A commit follows on from it."""
        self._point = CommitPoint(self.path, MANIFEST)
        if not self._point.path.is_file():
            return None
        try:
            return Manifest.read(self.path, self._point.path)
        except CorpusError:
            if self._overwrite:
                return None
            raise

    def checkpoints(self, build: str | None) -> list[Part]:
        """The intact parts of an interrupted run of `build`."""
        self._build, found = build, list[Part]()
        with suppress(CorpusError, OSError, ValueError, KeyError):  # Damaged work is done again.
            while build and (path := self._checkpoint_path(len(found))).is_file():
                checkpoint = json.loads(path.read_bytes())
                part, before = checkpoint["part"], found[-1]["end"] if found else None
                if (checkpoint["build"], checkpoint["start"]) != (build, before):
                    break
                self.check(self.staging, [*part["files"].values(), *filter(None, [part["words"]])])
                found.append(part)
        self._checkpoints, self._end = len(found), found[-1]["end"] if found else None
        return found

    def save_checkpoint(self, part: Part) -> None:
        """It names its start, as another run of the build may have cut its parts elsewhere."""
        files.check_sizes(self.staging, part["files"].values())
        if self._build:
            content = json.dumps({"build": self._build, "start": self._end, "part": part}).encode()
            replace_file(self._checkpoint_path(self._checkpoints), content, self.staging / "draft")
        self._checkpoints, self._end = self._checkpoints + 1, part["end"]

    def _checkpoint_path(self, number: int) -> Location:
        return self.staging / f"checkpoint-{number:06}.json"

    def _refuse_foreign(self, names: Iterable[str]) -> None:
        """For a folder that shows no sign of a build of ours, and holds `names`."""
        if CommitPoint(self.path, MANIFEST).path.is_file():
            Manifest.load(self.path)
        elif not self._overwrite and any(not name.startswith(".") for name in names):
            raise CorpusError(
                f"{self.path} holds other files. Choose an empty folder, or pass --overwrite to "
                "put the corpus beside them."
            )
