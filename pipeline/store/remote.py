"""A corpus folder on object storage, which has no lock and no rename.

Each build stages its files apart from any other's. Of two writers, the one that commits second
fails, and the corpus is the first one's.
"""

import uuid
from collections.abc import Callable, Collection, Iterable
from typing import Any, Self

from pipeline.engine.workers import Workers
from pipeline.errors import CorpusError
from pipeline.store import files
from pipeline.store.commits import CommitPoint
from pipeline.store.files import FileEntry
from pipeline.store.folder import Folder
from pipeline.store.manifest import MANIFEST, WORK, Manifest
from pipeline.store.parts import Part
from pipeline.urls import Location, Url

_REQUESTS_AT_ONCE = 8


class RemoteFolder(Folder):
    path: Url
    staging: Url

    def __enter__(self) -> Self:
        if self.path.is_web:
            raise CorpusError(f"{self.path} can only be read. Write to a folder or to s3://.")
        if not (mark := self.path / WORK / "mark").is_file():
            self._refuse_foreign(self.path.files())
            mark.write_bytes(b"")
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def check(self, root: Location, entries: Iterable[FileEntry]) -> None:
        """An upload is whole or absent, and a checksum would cost a download."""
        files.check_sizes(root, entries)

    def checkpoints(self, build: str | None) -> list[Part]:
        self.staging = self.path / WORK / (build or uuid.uuid4().hex)
        return super().checkpoints(build)

    def save_checkpoint(self, part: Part) -> None:
        if CommitPoint(self.path, MANIFEST).path != self._started_from:
            raise self._overtaken()
        super().save_checkpoint(part)

    def commit(self, manifest: Manifest) -> None:
        present = self.path.files()
        staged = self.staging.files()
        fresh = [entry for entry in manifest.entries() if files.staged_name(entry) in staged]
        try:
            self._each(self._publish, fresh)
            files.check_sizes(self.path, manifest.entries())
            self._point.commit(manifest.to_bytes(), self.staging)
        except (FileExistsError, FileNotFoundError, CorpusError):
            if (latest := CommitPoint(self.path, MANIFEST).path) == self._started_from:
                raise
            self._delete([entry["path"] for entry in fresh], Manifest.read(self.path, latest))
            raise self._overtaken() from None
        # Only what was here before the commit: a later writer may be at work by now.
        self._delete(present, manifest)

    def sweep(self, manifest: Manifest) -> None:
        """Nothing can be told from another writer's work, so the next commit does it."""

    def manifest(self) -> Manifest | None:
        found = super().manifest()
        self._started_from = self._point.path
        return found

    def _publish(self, entry: FileEntry) -> None:
        (self.path / entry["path"]).copy_from(self.staging / files.staged_name(entry))

    def _delete(self, names: Collection[str], manifest: Manifest) -> None:
        named = {entry["path"] for entry in manifest.entries()}
        staged = [name for name in names if name.startswith(WORK) and name.count("/") > 1]
        unnamed = [name for name in names if files.is_ours(name) and name not in named]
        self._each(lambda name: (self.path / name).unlink(), [*unnamed, *staged])

    def _each(self, request: Callable[[Any], None], items: Iterable[Any]) -> None:
        with Workers(_REQUESTS_AT_ONCE) as workers:
            list(workers.map(request, items))

    def _overtaken(self) -> CorpusError:
        return CorpusError(f"Another build has written {self.path} meanwhile. Run this one again.")
