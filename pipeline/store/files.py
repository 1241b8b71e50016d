"""Arrow IPC stream files whose batches can be encoded, checked and read one at a time."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import gettempdir
from typing import IO, NamedTuple, TypedDict

import pyarrow as pa
from xxhash import xxh3_64

from pipeline.errors import CorpusError
from pipeline.urls import Location, Url

_PUBLISHED = re.compile(
    r"(shards|drops|index|vocabulary|fingerprints-\d+)/\d{6,}-[0-9a-f]{16}\.arrow"
)
_FEW_REQUESTS = 4
_DIGEST_BLOCK = 1 << 17
_END_OF_STREAM = b"\xff\xff\xff\xff\x00\x00\x00\x00"


class FileEntry(TypedDict):
    """A finished file, as the manifest lists it."""

    path: str
    rows: int
    bytes: int
    checksum: str


class Encoded(NamedTuple):
    """A schema message, and the messages of one batch with its own dictionaries."""

    header: pa.Buffer
    #: The batch's own buffers, not copies, and what stands between them.
    body: list[pa.Buffer | bytes]
    rows: int


class _Collected(list[pa.Buffer | bytes]):
    """A file that keeps what is written to it."""

    closed = False
    write = list.append


def encode(batch: pa.RecordBatch) -> Encoded:
    with pa.ipc.new_stream(pa.PythonFile(parts := _Collected(), "w"), batch.schema) as writer:
        writer.write_batch(batch)
        body = parts.copy()  # Without the mark that ends the stream.
    header = b""
    while len(header) < 8 + int.from_bytes(header[4:8], "little"):
        header += bytes(body.pop(0))
    return Encoded(pa.py_buffer(header), body, len(batch))


def checksum(*parts: pa.Buffer | bytes) -> int:
    digest = xxh3_64()
    for part in parts:
        digest.update(part)
    return digest.intdigest()


def decode(header: pa.Buffer, body: pa.Buffer) -> pa.RecordBatch:
    """The reverse of `encode`. The batch points into `body`."""
    source = pa.PythonFile(_Joined(header, body), "r")
    return pa.ipc.open_stream(source).read_next_batch()


class _Joined:
    """Two buffers read as one file, without a copy. No message lies in both."""

    closed = False

    def __init__(self, *buffers: pa.Buffer) -> None:
        self._readers = [pa.BufferReader(buffer) for buffer in buffers]

    def read(self, size: int) -> pa.Buffer:
        first, second = self._readers
        return (first if first.tell() < first.size() else second).read_buffer(size)


class StreamFile:
    """A file being written, which gets its checksum as its name when it is finished.

    So two writers of the same content, such as a task that runs twice, do each other no harm.
    """

    def __init__(self, staging: Location, kind: str, header: pa.Buffer) -> None:
        self.header, self.size, self._rows = header, 0, 0
        self._staging, self._kind = staging, kind
        folder = staging if isinstance(staging, Path) else Path(gettempdir())
        self._draft = folder / f"{uuid.uuid4().hex}.draft"
        self._file = self._draft.open("xb")
        self._digest = xxh3_64()
        self._write(header)

    def append(self, batch: Encoded) -> None:
        self._write(*batch.body)
        self._rows += batch.rows

    def finish(self) -> FileEntry:
        """Waits until the file is on the disk."""
        with self._file as file:
            self._write(_END_OF_STREAM)
            file.flush()
            if isinstance(self._staging, Path):
                os.fsync(file.fileno())
        digest = self._digest.hexdigest()
        path = f"{self._kind}.{digest}"
        if isinstance(target := self._staging / path, Url):
            target.upload(self._draft)
        else:
            self._draft.replace(target)
        return FileEntry(path=path, rows=self._rows, bytes=self.size, checksum=digest)

    def abandon(self) -> None:
        self._file.raw.close()  # Not a flush, which a full disk would refuse again.
        self._draft.unlink(missing_ok=True)

    def _write(self, *parts: pa.Buffer | bytes) -> None:
        for part in parts:
            self._file.write(part)
            self._digest.update(part)
            self.size += len(part)


def write_batch(staging: Location, kind: str, batch: pa.RecordBatch) -> FileEntry:
    """A whole file of one batch."""
    encoded = encode(batch)
    file = StreamFile(staging, kind, encoded.header)
    try:
        file.append(encoded)
        return file.finish()
    finally:
        file.abandon()


def published(staged: FileEntry, number: int) -> FileEntry:
    """A staged file as the manifest lists it."""
    kind = staged["path"].partition(".")[0]
    return staged | {"path": f"{kind}/{number:06}-{staged['checksum']}.arrow"}


def staged_name(entry: FileEntry) -> str:
    return f"{entry['path'].partition('/')[0]}.{entry['checksum']}"


def is_ours(path: str) -> bool:
    """Whether `published` could have given this path."""
    return bool(_PUBLISHED.fullmatch(path))


def damaged(path: Location, how: str) -> CorpusError:
    return CorpusError(f"{path} is damaged: {how}. Restore it, or build again with --overwrite.")


def check_sizes(folder: Location, entries: Iterable[FileEntry]) -> None:
    entries = list(entries)
    listed = folder.files() if isinstance(folder, Url) and len(entries) > _FEW_REQUESTS else {}
    for entry in entries:
        if entry["path"] not in listed or listed[entry["path"]].st_size != entry["bytes"]:
            check_size(folder, entry)


def check_size(folder: Location, entry: FileEntry) -> None:
    path = folder / entry["path"]
    try:
        size = path.stat().st_size
    except FileNotFoundError:
        raise damaged(path, "it is missing") from None
    if size != entry["bytes"]:
        raise damaged(path, f"it has {size:,} bytes, not {entry['bytes']:,}")


def check_content(folder: Location, entry: FileEntry) -> None:
    check_size(folder, entry)
    with (folder / entry["path"]).open("rb") as file:
        if file_digest(file) != entry["checksum"]:
            raise damaged(folder / entry["path"], "its checksum is wrong")


def file_digest(file: IO[bytes]) -> str:
    digest = xxh3_64()
    while block := file.read(_DIGEST_BLOCK):
        digest.update(block)
    return digest.hexdigest()


def read_checked(folder: Location, entry: FileEntry) -> Iterator[pa.RecordBatch]:
    """For the files beside the shards, which are small enough to hold."""
    check_size(folder, entry)
    if xxh3_64(content := (folder / entry["path"]).read_bytes()).hexdigest() != entry["checksum"]:
        raise damaged(folder / entry["path"], "its checksum is wrong")
    yield from pa.ipc.open_stream(content)
