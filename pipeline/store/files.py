"""Arrow IPC stream files whose batches can be encoded, checked and read one at a time."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypedDict

import pyarrow as pa
from xxhash import xxh3_64

from pipeline.errors import CorpusError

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
    body: pa.Buffer
    rows: int


def encode(batch: pa.RecordBatch) -> Encoded:
    def write(sink: pa.NativeFile) -> int:
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        return sink.tell()

    buffer = pa.allocate_buffer(write(pa.MockOutputStream()))
    write(pa.FixedSizeBufferWriter(buffer))
    header = 8 + int.from_bytes(buffer[4:8].to_pybytes(), "little")
    return Encoded(buffer[:header], buffer[header : -len(_END_OF_STREAM)], len(batch))


def checksum(header: pa.Buffer, body: pa.Buffer) -> int:
    digest = xxh3_64(header)
    digest.update(body)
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
    """A file being written, which gets its checksum as its name when it is finished."""

    def __init__(self, folder: Path, kind: str, number: int, header: pa.Buffer) -> None:
        self.header, self.size, self._rows = header, 0, 0
        self._stem = f"{kind}/{number:06}"
        self._folder, self._draft = folder, folder / f"{self._stem}.draft"
        self._draft.parent.mkdir(parents=True, exist_ok=True)
        self._file = self._draft.open("wb")
        self._digest = xxh3_64()
        self._write(header)

    def append(self, batch: Encoded) -> None:
        self._write(batch.body)
        self._rows += batch.rows

    def finish(self) -> FileEntry:
        """Waits until the file is on the disk."""
        with self._file as file:
            self._write(_END_OF_STREAM)
            file.flush()
            os.fsync(file.fileno())
        digest = self._digest.hexdigest()
        path = f"{self._stem}-{digest}.arrow"
        self._draft.replace(self._folder / path)
        return FileEntry(path=path, rows=self._rows, bytes=self.size, checksum=digest)

    def abandon(self) -> None:
        self._file.raw.close()  # Not a flush, which a full disk would refuse again.

    def _write(self, data: pa.Buffer | bytes) -> None:
        self._file.write(data)
        self._digest.update(data)
        self.size += len(data)


def write_batch(folder: Path, kind: str, batch: pa.RecordBatch) -> FileEntry:
    """A whole file of one batch."""
    encoded = encode(batch)
    file = StreamFile(folder, kind, 0, encoded.header)
    file.append(encoded)
    return file.finish()


def damaged(path: Path, how: str) -> CorpusError:
    return CorpusError(f"{path} is damaged: {how}. Restore it, or build again with --overwrite.")


def check_size(folder: Path, entry: FileEntry) -> None:
    path = folder / entry["path"]
    if not path.is_file():
        raise damaged(path, "it is missing")
    if (size := path.stat().st_size) != entry["bytes"]:
        raise damaged(path, f"it has {size:,} bytes, not {entry['bytes']:,}")


def check_content(folder: Path, entry: FileEntry) -> None:
    check_size(folder, entry)
    if file_digest(folder / entry["path"]) != entry["checksum"]:
        raise damaged(folder / entry["path"], "its checksum is wrong")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_64).hexdigest()


def read_checked(folder: Path, entry: FileEntry) -> Iterator[pa.RecordBatch]:
    check_content(folder, entry)
    with pa.OSFile(str(folder / entry["path"])) as file:
        yield from pa.ipc.open_stream(file)


def replace_file(path: Path, content: bytes, draft: Path) -> None:
    """Whatever happens, `path` holds either its old content or all of the new."""
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
