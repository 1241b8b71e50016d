"""Files at fsspec URLs, with those of `Path`'s methods that corpora and models need.

Every request is retried, and no message shows a URL's credentials.
"""

import errno
import io
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

from pipeline.errors import MissingExtraError, StorageError
from pipeline.urls.download import Download, Stat

T = TypeVar("T")

#: Seconds to wait before each new try.
RETRY_DELAYS = (0.2, 1.0, 4.0)
_REFUSED = (400, 401, 403)
_URL = re.compile(r"[A-Za-z][\w+.-]+(?:://|::)")
_SECRETS = re.compile(r"(?<=://)[^/\s]*@|(?<=\S)\?[^\s'\"/]*=[^\s'\"]*")


@dataclass(frozen=True, repr=False)
class Url:
    _address: str

    def __str__(self) -> str:
        return redacted(self._address)

    def __repr__(self) -> str:
        return f"Url({str(self)!r})"

    def __truediv__(self, name: str) -> "Url":
        path, mark, query = self._address.partition("?") if self.is_web else (self._address, "", "")
        return Url(f"{path}/{name}{mark}{query}")

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    @property
    def is_web(self) -> bool:
        """Whether it is served by plain HTTP, which can neither list nor write."""
        return self._address.lower().startswith(("http://", "https://"))

    def stat(self) -> Stat:
        info = self._ask(lambda fs, path: fs.info(path))
        if info["type"] != "file":
            raise FileNotFoundError(errno.ENOENT, "No such file", str(self))
        return Stat.of(info)

    def is_file(self) -> bool:
        try:
            return bool(self.stat())
        except FileNotFoundError:
            return False

    def files(self) -> dict[str, Stat]:
        """All files below it, by their relative paths."""
        if self.is_web:
            return {}
        root, found = self._ask(lambda fs, path: (path, fs.find(path, detail=True)))
        names = sorted(name for name in found if name.startswith(f"{root}/"))
        return {name[len(root) + 1 :]: Stat.of(found[name]) for name in names}

    def glob(self) -> list["Url"]:
        """The files that it matches, if it is a pattern."""
        root, found = self._ask(lambda fs, path: (path, fs.glob(path, detail=True)))
        fixed = len(re.split(r"[*?\[]", root)[0])
        start = self._address[: len(self._address) - len(root) + fixed]
        return [
            Url(start + name[fixed:]) for name in sorted(found) if found[name]["type"] == "file"
        ]

    def read_bytes(self) -> bytes:
        return self._ask(lambda fs, path: fs.cat_file(path))

    def read_range(self, start: int, size: int) -> bytes:
        def read(fs: Any, path: str) -> bytes:
            if len(data := fs.cat_file(path, start=start, end=start + size)) != size:
                raise OSError(f"{len(data):,} bytes came for a range of {size:,}")
            return data

        return self._ask(read)

    def open(self, mode: str = "rb") -> IO[bytes]:
        """For reading. A dropped connection is taken up where it ended."""
        return io.BufferedReader(Download(self._ask, self.stat(), self.is_web))

    def write_bytes(self, data: bytes) -> None:
        self._ask(lambda fs, path: fs.pipe_file(_made_room(fs, path), data))

    def create(self, data: bytes) -> None:
        """Write it unless it exists: then raise `FileExistsError`."""
        try:
            self._ask(lambda fs, path: fs.pipe_file(_made_room(fs, path), data, mode="create"))
        except FileExistsError:
            if self.read_bytes() != data:  # Else a first try worked, and its answer was lost.
                raise

    def upload(self, file: Path) -> None:
        self._ask(lambda fs, path: fs.put_file(str(file), _made_room(fs, path)))

    def copy_from(self, other: "Url") -> None:
        self._ask(lambda fs, path: fs.cp_file(other._resolve()[1], _made_room(fs, path)))

    def unlink(self, missing_ok: bool = True) -> None:
        with suppress(FileNotFoundError):
            self._ask(lambda fs, path: fs.rm_file(path))

    def _resolve(self) -> tuple[Any, str]:
        from fsspec import url_to_fs

        try:
            return url_to_fs(self._address, use_listings_cache=False)
        except ImportError as error:
            raise MissingExtraError(
                f"{self} needs a package that is missing: {error}. For s3 and http, in a clone of "
                'corpusmill, run: pip install ".[remote]"'
            ) from None
        except ValueError as error:
            raise StorageError(f"{self} is no URL that fsspec knows: {redacted(error)}") from None

    def _ask(self, request: Callable[[Any, str], T]) -> T:
        fs, path = self._resolve()
        for delay in (*RETRY_DELAYS, None):
            try:
                return request(fs, path)
            except Exception as error:
                # For HTTP, fsspec reports every failure as a missing file.
                cause = error.__cause__ if self.is_web and error.__cause__ else error
                status = getattr(cause, "status", 0)
                is_final = isinstance(cause, PermissionError | StorageError) or status in _REFUSED
                if status in (404, 410) or isinstance(cause, FileNotFoundError | FileExistsError):
                    code = errno.EEXIST if isinstance(error, FileExistsError) else errno.ENOENT
                    raise OSError(code, os.strerror(code), str(self)) from None
                if is_final or delay is None:
                    reason = redacted(cause) or type(cause).__name__
                    raise StorageError(f"{self} cannot be read or written: {reason}") from None
            time.sleep(delay)
        raise AssertionError


Location = Path | Url
PathLike = str | os.PathLike[str] | Url


def locate(place: PathLike) -> Location:
    """A `Url` if it has a protocol other than `file`, and else a `Path`."""
    if isinstance(place, Url):
        return place
    if (text := os.fspath(place)).startswith("file://"):
        from urllib.request import url2pathname  # Slow to import.

        text = url2pathname(text.removeprefix("file://"))
    return Url(text.rstrip("/")) if _URL.match(text) else Path(os.path.expanduser(text))  # noqa: PTH111


def redacted(text: object) -> str:
    """Without the user, password and query of any URL in it."""
    return _SECRETS.sub("", str(text))


def _made_room(fs: Any, path: str) -> str:
    if not getattr(fs, "async_impl", False):  # Object stores, which are all async, have no folders.
        fs.makedirs(path.rpartition("/")[0], exist_ok=True)
    return path
