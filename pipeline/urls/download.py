"""A remote file as a stream of bytes that outlasts a dropped connection."""

import io
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Self

from pipeline.errors import StorageError


class Stat(NamedTuple):
    st_size: int
    #: Changes whenever the content does; None if the server gives no such promise.
    etag: str | None

    @classmethod
    def of(cls, info: dict[str, Any]) -> Self:
        """From what fsspec tells of a file."""
        size = info.get("size")
        return cls(-1 if size is None else size, info.get("ETag") or info.get("etag"))


class Download(io.RawIOBase):
    """`ask` calls a function with the file system and the path, and again if that fails."""

    def __init__(self, ask: Callable[..., Any], stat: Stat, is_web: bool) -> None:
        self._ask, self._is_web = ask, is_web
        self._stat, self._size, self._position = stat, stat.st_size, 0
        self._file: Any = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = (0, self._position, self._size)[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        if 0 <= self._size <= self._position:
            return 0
        data = self._ask(lambda fs, path: self._read(fs, path, len(buffer)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _read(self, fs: Any, path: str, size: int) -> bytes:
        try:
            if self._file is None or self._file.tell() != self._position:
                self._connect(fs, path)
            data = self._file.read(size)
            if not data and self._position < self._size:
                raise OSError(f"it ended after {self._position:,} of {self._size:,} bytes")
            if not data and not self._end_is_marked():
                raise StorageError("the server gives no length, so a cut could not be noticed")
            return data
        except BaseException:
            self._hang_up()
            raise

    def _connect(self, fs: Any, path: str) -> None:
        self._hang_up()
        if self._position and Stat.of(fs.info(path)) != self._stat:
            raise StorageError("it changed while it was read")
        if self._is_web and not (self._position and self._has_ranges(fs, path)):
            self._file = fs.open(path, block_size=0)  # One stream, which any server can give.
            while (gap := self._position - self._file.tell()) and self._file.read(
                min(gap, 1 << 20)
            ):
                pass
        else:
            self._file = fs.open(path, cache_type="readahead", block_size=8 << 20)
            self._file.seek(self._position)

    def _has_ranges(self, fs: Any, path: str) -> bool:
        with fs.open(path, block_size=1, cache_type="none") as file, suppress(ValueError):
            file.seek(1)
            return bool(file.read(1))
        return False

    def _end_is_marked(self) -> bool:
        headers = getattr(getattr(self._file, "r", None), "headers", None)
        marks = ("Content-Length", "Transfer-Encoding", "Content-Encoding")
        return headers is None or any(mark in headers for mark in marks)

    def _hang_up(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with suppress(Exception):
                file.close()
