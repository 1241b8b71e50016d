"""One file, or one member of a zip archive, as a source."""

import io
import lzma
import os
import stat
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any

import pyarrow as pa
from fsspec.compression import compr

from pipeline import limits
from pipeline.errors import CorpusmillError, InputError
from pipeline.readers import formats
from pipeline.readers.columnar import read_columnar
from pipeline.readers.decoding import utf8_blocks
from pipeline.readers.framing import Text
from pipeline.readers.options import FOLDER, ReadOptions
from pipeline.readers.source import Piece, Report, Source, no_records
from pipeline.store.files import file_digest
from pipeline.urls import Stat, Url

STANDARD_INPUT = "-"
_TINY = 1 << 15


class File(Source):
    """A local `path` is absolute, and a string: a tiny file is read in the time that a few `Path`
    objects take to make. `place` is the same for all paths that lead to the file."""

    def __init__(self, path: str | Url, place: str, name: str, options: ReadOptions) -> None:
        self._path, self._place, self.name, self._options = path, place, name, options
        self.suffix, self._compression = formats.suffixes_of(name)
        self._format = options.format or formats.BY_SUFFIX.get(self.suffix)
        status = None if name == STANDARD_INPUT else self._stat()
        self.is_stored = isinstance(status, Stat) or bool(status and stat.S_ISREG(status.st_mode))
        self.size = max(status.st_size, 0) if status and self.is_stored else 0

    @property
    def columns(self) -> set[str]:
        # A file that is recognised by its content may turn out to hold documents.
        own = formats.OWN_COLUMNS.get(self._format or "wiki", ())
        return {*self._options.extra_fields, *own}

    def identity(self) -> dict[str, Any]:
        stamp, now = None, self._stat() if self.is_stored else None
        if isinstance(now, Stat):
            stamp = [self.name, *now] if now.etag else None
        elif now:
            stamp = [self.name, now.st_size, now.st_mtime_ns, now.st_ctime_ns, now.st_ino]
        path = self._place if self.is_stored else None
        return {"name": self.name, "path": path, "stamp": stamp, "options": self._options.given}

    def digest(self) -> str | None:
        if isinstance(self._path, Url) and (etag := self._path.stat().etag):
            return f"{etag}-{self.size}"  # It spares a download.
        if not self.is_stored:
            return None
        with self._open() as file:
            return file_digest(file)

    def pieces(self, report: Report) -> Iterator[Piece]:
        options, label = self._options, None
        if options.label == FOLDER:
            options, label = options.without_label, self._folder_name()
        found = False
        with self._reading() as (stream, progress):
            for piece in self._read(stream, options, report):
                found = True
                yield Piece(piece.parse, piece.size, progress(), label)
        if not found:
            yield Piece(no_records, 0, self.size)

    @contextmanager
    def text(self) -> Iterator[Text]:
        """The file as text, whatever its format."""
        with self._reading() as (stream, _):
            yield self._text(stream, {})

    def _read(self, stream: IO[bytes], options: ReadOptions, report: Report) -> Iterator[Piece]:
        report["format"] = self._format
        if self._format in formats.COLUMNAR:
            return read_columnar(stream, self.name, options, report)
        text = self._text(stream, report)
        report["format"] = self._format or formats.format_by_content(text, options)
        return formats.TEXT_READERS[report["format"]](text, options, report)

    def _text(self, stream: IO[bytes], report: Report) -> Text:
        most = max(limits.ALWAYS_EXPANDS_TO, limits.MAX_EXPANSION * self.size)
        total = 0

        def read(size: int) -> bytes:
            nonlocal total
            # Asking for megabytes takes longer than all else that reading a tiny file needs.
            first = min(size, _TINY) if 0 < self.size < _TINY else size
            if len(block := stream.read(first)) == first < size:
                block += stream.read(size - first)
            if (total := total + len(block)) > most and self.size:
                raise InputError(
                    f"{self.name} expands more than {limits.MAX_EXPANSION} times, which text does "
                    "not. If it is sound, decompress it first."
                )
            return block

        return Text(self.name, utf8_blocks(read, self.name, self._options.encoding, report))

    @contextmanager
    def _reading(self) -> Iterator[tuple[IO[bytes], Callable[[], int]]]:
        """The decompressed bytes, and a function that says how far into the file they reach."""
        try:
            with ExitStack() as stack:
                stored = stream = stack.enter_context(self._open())
                if compression := self._compression:
                    stream = stack.enter_context(compr[compression](stored, mode="rb"))
                    if compression in ("bz2", "xz", "lzma"):
                        # Python would take a damaged second stream for the end of the file.
                        stream._buffer.raw._trailing_error = ()
                yield stream, lambda: self._progress(stored)
        except CorpusmillError:
            raise
        except Exception as error:
            if not isinstance(error, _DAMAGE) and type(error).__name__ not in _CODEC_ERRORS:
                raise
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"{self.name} cannot be read, or is damaged: {reason}") from None

    def _open(self) -> Any:
        if self.name == STANDARD_INPUT:
            return nullcontext(sys.stdin.buffer)
        if isinstance(self._path, Url):
            return self._path.open("rb")
        return open(self._path, "rb", io.DEFAULT_BUFFER_SIZE)

    def _stat(self) -> Stat | os.stat_result:
        return self._path.stat() if isinstance(self._path, Url) else os.stat(self._path)

    def _folder_name(self) -> str:
        """Of the path as it was given: a link's target may lie elsewhere."""
        return os.path.basename(os.path.dirname(os.path.abspath(self.name)))

    def _progress(self, stored: IO[bytes]) -> int:
        return stored.tell() if self.is_stored else 0


_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)
# Errors of decompressors that differ between versions of Python.
_CODEC_ERRORS = ("ZstdError", "IsalError")


@dataclass
class Archive:
    """A zip file that all its members share. A copy on another machine opens it again."""

    path: str | Url
    names_encoding: str | None = None

    @cached_property
    def opened(self) -> zipfile.ZipFile:
        file = self.path.open("rb") if isinstance(self.path, Url) else self.path
        return zipfile.ZipFile(file, metadata_encoding=self.names_encoding)

    def __reduce__(self) -> tuple[Any, ...]:
        return Archive, (self.path, self.names_encoding)


class Member(File):
    def __init__(
        self, archive: Archive, info: zipfile.ZipInfo, place: str, name: str, options: ReadOptions
    ) -> None:
        super().__init__(
            archive.path, f"{place}/{info.filename}", f"{name}/{info.filename}", options
        )
        self._archive, self._info, self.size = archive, info, info.compress_size

    def digest(self) -> str:
        return f"{self._info.CRC:08x}-{self._info.file_size}"

    def _open(self) -> Any:
        try:
            return self._archive.opened.open(self._info)
        except RuntimeError as error:  # A password, or an unknown method.
            raise InputError(f"{self.name} cannot be read: {error}. Unpack it.") from None

    def _progress(self, stored: IO[bytes]) -> int:
        return stored.tell() * self.size // max(self._info.file_size, 1)
