"""The one file that says what a folder holds, changed in one step.

On a disk it is replaced under a lock. Object storage has neither, so there each commit is a new
numbered file, made only if that number is free: `manifest-000001.json` and so on.
"""

import os
from pathlib import Path

from pipeline.urls import Location, Url


class CommitPoint:
    def __init__(self, folder: Location, name: str) -> None:
        self._folder, self._name = folder, name
        low, high = 0, 1
        while self._numbered(high).is_file():
            low, high = high, 2 * high
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if self._numbered(middle).is_file() else (low, middle)
        self._number = low

    @property
    def path(self) -> Location:
        """The latest commit when this was made, or where there would be one."""
        return self._numbered(self._number) if self._number else self._folder / self._name

    def commit(self, content: bytes, draft: Location) -> None:
        """Raises `FileExistsError` if another writer has committed meanwhile."""
        # A copy of a remote folder stays numbered, as its numbered files would win.
        self._number += bool(self._number or isinstance(self._folder, Url))
        if isinstance(path := self.path, Url):
            path.create(content)
        else:
            replace_file(path, content, draft)

    def _numbered(self, number: int) -> Location:
        return self._folder / f"{Path(self._name).stem}-{number:06}{Path(self._name).suffix}"


def replace_file(path: Location, content: bytes, draft: Location) -> None:
    """Whatever happens, `path` holds either its old content or all of the new."""
    if isinstance(path, Url) or isinstance(draft, Url):
        path.write_bytes(content)
        return
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
