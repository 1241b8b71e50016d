"""One file, or one member of a zip archive, as a source."""

import lzma
import os
import stat
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa
from fsspec.compression import compr

from pipeline import limits
from pipeline.columns import with_columns
from pipeline.errors import CorpusmillError, InputError
from pipeline.readers import formats
from pipeline.readers.columnar import read_columnar
from pipeline.readers.decoding import utf8_blocks
from pipeline.readers.framing import Text
from pipeline.readers.options import FOLDER, ReadOptions
from pipeline.readers.source import Piece, Report, Source, no_records
from pipeline.store.files import file_digest
from pipeline.urls import Location, Stat, Url

STANDARD_INPUT = "-"


class File(Source):
    def __init__(self, path: Location, name: str, options: ReadOptions) -> None:
        self.name, self._options = name, options
        self.path = path.absolute() if isinstance(path, Path) else path
        self._format = options.format or formats.format_by_name(name)
        status = None if name == STANDARD_INPUT else path.stat()
        self._regular = isinstance(status, Stat) or bool(status and stat.S_ISREG(status.st_mode))
        self.size = max(status.st_size, 0) if status and self._regular else 0

    @property
    def columns(self) -> set[str]:
        # A file that is recognised by its content may turn out to hold documents.
        own = formats.OWN_COLUMNS.get(self._format or "wiki", ())
        return {*self._options.extra_fields, *own}

    def identity(self) -> dict[str, Any]:
        stamp, now = None, self.path.stat() if self._regular else None
        if isinstance(now, Stat):
            stamp = [self.name, *now] if now.etag else None
        elif now:
            stamp = [self.name, now.st_size, now.st_mtime_ns, now.st_ctime_ns, now.st_ino]
        path = self._place() if self._regular else None
        return {"name": self.name, "path": path, "stamp": stamp, "options": self._options.given()}

    def digest(self) -> str | None:
        if isinstance(self.path, Url) and (etag := self.path.stat().etag):
            return f"{etag}-{self.size}"  # It spares a download.
        return file_digest(self.path) if self._regular else None

    def pieces(self, report: Report) -> Iterator[Piece]:
        options, label = self._options, None
        if options.label == FOLDER:
            options, label = replace(options, label=None), self._folder_name()
        found = False
        with self._reading() as (stream, progress):
            for piece in self._read(stream, options, report):
                parse = partial(_labelled, piece.parse, label) if label else piece.parse
                found = True
                yield Piece(parse, piece.size, progress())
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
            block = stream.read(size)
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
                if compression := formats.compression_of(self.name):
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
        is_piped = self.name == STANDARD_INPUT
        return nullcontext(sys.stdin.buffer) if is_piped else self.path.open("rb")

    def _folder_name(self) -> str:
        """Of the path as it was given: a link's target may lie elsewhere."""
        return PurePath(os.path.abspath(self.name)).parent.name  # noqa: PTH100

    def _place(self) -> str:
        return str(self.path.resolve() if isinstance(self.path, Path) else self.path)

    def _progress(self, stored: IO[bytes]) -> int:
        return stored.tell() if self._regular else 0


_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)
# Errors of decompressors that differ between versions of Python.
_CODEC_ERRORS = ("ZstdError", "IsalError")


@dataclass
class Archive:
    """A zip file that all its members share. A copy on another machine opens it again."""

    path: Location
    names_encoding: str | None = None

    @cached_property
    def opened(self) -> zipfile.ZipFile:
        file = self.path if isinstance(self.path, Path) else self.path.open("rb")
        return zipfile.ZipFile(file, metadata_encoding=self.names_encoding)

    def __reduce__(self) -> tuple[Any, ...]:
        return Archive, (self.path, self.names_encoding)


class Member(File):
    def __init__(
        self, archive: Archive, info: zipfile.ZipInfo, name: str, options: ReadOptions
    ) -> None:
        super().__init__(archive.path, name, options)
        self._archive, self._info, self.size = archive, info, info.compress_size

    def digest(self) -> str:
        return f"{self._info.CRC:08x}-{self._info.file_size}"

    def _open(self) -> Any:
        try:
            return self._archive.opened.open(self._info)
        except RuntimeError as error:  # A password, or an unknown method.
            raise InputError(f"{self.name} cannot be read: {error}. Unpack it.") from None

    def _place(self) -> str:
        return f"{super()._place()}/{self._info.filename}"

    def _progress(self, stored: IO[bytes]) -> int:
        return stored.tell() * self.size // max(self._info.file_size, 1)


def _labelled(parse: Callable[[], pa.RecordBatch], label: str) -> pa.RecordBatch:
    batch = parse()
    return with_columns(batch, label=pa.repeat(label, len(batch)))
