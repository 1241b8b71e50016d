"""A part: one shard and the files that go with it, staged together as one checkpoint."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pyarrow as pa

from pipeline import limits
from pipeline.columns import TOKEN_COLUMNS, token_parts
from pipeline.engine.chunk import Chunk, Position
from pipeline.engine.counts import Counts
from pipeline.store import files
from pipeline.store.files import Encoded, FileEntry, StreamFile
from pipeline.store.vocabulary import Tally, WordCounter, tally
from pipeline.urls import Location


class Packed(NamedTuple):
    """A chunk as bytes for each kind of file. Packing is the part of writing that is parallel."""

    chunk: Chunk
    encoded: dict[str, Encoded]
    sizes: dict[str, int]
    tallies: list[Tally]


class Part(TypedDict):
    """JSON values."""

    files: dict[str, FileEntry]
    #: Its word counts, which are summed into the vocabulary and not published.
    words: FileEntry | None
    index: list[dict[str, int]]
    schema: str | None
    counts: dict[str, Any]
    reports: dict[str, dict[str, Any]]
    end: list[int]
    progress: int


def pack(chunk: Chunk) -> Packed:
    batch = chunk.batch
    batches = {f"fingerprints-{step}": _journal_batch(j) for step, j in chunk.journals.items()}
    batches["shards"] = batch
    if chunk.drops:
        batches["drops"] = pa.concat_batches(chunk.drops)
    encoded = {kind: files.encode(content) for kind, content in batches.items() if len(content)}
    if not len(batch):
        return Packed(chunk, encoded, {}, [])
    header, body, rows = encoded["shards"]
    sizes = {"header": header.size, "bytes": sum(map(len, body)), "rows": rows}
    sizes["checksum"] = files.checksum(header, *body)
    for name in ("tokens", "terms"):
        sizes[name] = len(token_parts(batch[name])[0]) if name in batch.schema.names else 0
    chunk.batch, chunk.drops, chunk.journals = batch.slice(0, 0), [], {}
    tallies = tally(batch, [name for name in TOKEN_COLUMNS if name in batch.schema.names])
    return Packed(chunk, encoded, sizes, tallies)


def _journal_batch(journal: np.ndarray) -> pa.RecordBatch:
    rows = pa.FixedSizeListArray.from_arrays(journal.ravel(), journal.shape[1])
    return pa.record_batch({"entry": rows})


class OpenPart:
    def __init__(self, staging: Location) -> None:
        self._staging = staging
        self._files: dict[str, StreamFile] = {}
        self._index: list[dict[str, int]] = []
        self._reports: dict[int, dict[str, Any]] = {}
        self._counts: list[Counts] = []
        self._words, self._end, self._progress = WordCounter(), Position(), 0

    def add(self, packed: Packed) -> None:
        for kind, batch in packed.encoded.items():
            if kind not in self._files:
                self._files[kind] = StreamFile(self._staging, kind, batch.header)
            if kind == "shards":
                self._index.append(packed.sizes | {"offset": self._files[kind].size})
            self._files[kind].append(batch)
        chunk = packed.chunk
        self._words.add(packed.tallies)
        self._counts.append(chunk.counts)
        self._reports |= chunk.reports
        self._end, self._progress = chunk.end, chunk.progress

    def finish(self) -> Part:
        """Waits until its files are safe."""
        try:
            finished = {kind: file.finish() for kind, file in self._files.items()}
        finally:
            self.abandon()
        shard, words = self._files.get("shards"), self._words.table()
        counts = Counts.zero([stage.name for stage in self._counts[0].stages[1:]])
        for more in self._counts:
            counts.include(more)
        return Part(
            files=finished,
            words=files.write_batch(self._staging, "words", words) if len(words) else None,
            index=self._index,
            schema=shard.header.to_pybytes().hex() if shard else None,
            counts=counts.to_json(),
            reports={str(source): report for source, report in self._reports.items()},
            end=list(self._end),
            progress=self._progress,
        )

    def abandon(self) -> None:
        for file in self._files.values():
            file.abandon()


def in_parts(chunks: Iterable[Packed]) -> Iterator[Iterator[Packed]]:
    """The chunks of each part. A shard has a bounded size and one schema."""
    number, size, schema = 0, 0, None

    def part_of(packed: Packed) -> int:
        nonlocal number, size, schema
        own = packed.encoded["shards"].header if "shards" in packed.encoded else None
        if size >= limits.SHARD_BYTES or (own and schema and not own.equals(schema)):
            number, size, schema = number + 1, 0, None
        size, schema = size + packed.chunk.size, schema or own
        return number

    return (group for _, group in groupby(chunks, part_of))


def write_parts(staging: Location, chunks: Iterable[Chunk]) -> list[Part]:
    """What a cluster's worker does with its chunks."""
    parts = []
    for group in in_parts(map(pack, chunks)):
        part = OpenPart(staging)
        try:
            for packed in group:
                part.add(packed)
            parts.append(part.finish())
        finally:
            part.abandon()
    return parts
