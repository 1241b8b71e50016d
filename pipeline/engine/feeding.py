"""From sources to numbered chunks. Chunk edges depend on the input alone."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline import limits
from pipeline.columns import with_columns
from pipeline.engine.chunk import Chunk, Position
from pipeline.engine.counts import Counts
from pipeline.readers.pieces import parse_pieces
from pipeline.readers.source import Piece, Source, no_records

# What a piece counts for at least, which bounds the number of tiny files in a chunk.
_SMALLEST_PIECE = 2048


class Parcel(NamedTuple):
    """A piece, where it lies, and what its reader knew by then."""

    piece: Piece
    source: int
    number: int
    report: dict[str, Any]
    progress: int


class Parsed(NamedTuple):
    parcels: list[Parcel]
    batch: pa.RecordBatch
    rows: list[int]
    seconds: float


def pack(sources: Sequence[Source], start: Position) -> Iterator[list[Parcel]]:
    """The pieces from `start` on, a chunk's worth at a time."""
    parcels, size = [], 0
    before = sum(source.size for source in sources[: start.source])
    for index, source in islice(enumerate(sources), start.source, None):
        report: dict[str, Any] = {}
        skip = start.pieces if index == start.source else 0
        for number, piece in islice(enumerate(source.pieces(report)), skip, None):
            parcels.append(Parcel(piece, index, number, dict(report), before + piece.progress))
            size += max(piece.size, _SMALLEST_PIECE)
            if size > limits.CHUNK_BYTES // 2:
                yield parcels
                parcels, size = [], 0
        before += source.size
    if parcels:
        yield parcels


def parse(parcels: list[Parcel]) -> Parsed:
    started = time.perf_counter()
    batch, rows = parse_pieces([parcel.piece for parcel in parcels])
    spent = [parcel._replace(piece=Piece(no_records, parcel.piece.size)) for parcel in parcels]
    return Parsed(spent, batch, rows, time.perf_counter() - started)


def number(
    parsed: Iterable[Parsed], sources: Sequence[Source], end: Position, stage_names: list[str]
) -> Iterator[Chunk]:
    """Give each record its source and its number there, which follow from the pieces before."""
    for parcels, batch, rows, seconds in parsed:
        firsts, reports = [], {}
        for parcel, count in zip(parcels, rows, strict=True):
            end = end.after(parcel.source, parcel.number, count)
            firsts.append(end.records - count + 1)
            reports[parcel.source] = parcel.report | {"records": end.records}
        first_source = parcels[0].source
        names = pa.array(source.name for source in sources[first_source : end.source + 1])
        indices = np.repeat(np.array([p.source - first_source for p in parcels], np.int32), rows)
        records = np.arange(len(batch)) + np.repeat(firsts - np.cumsum(rows) + rows, rows)
        batch = with_columns(
            batch,
            source=pa.DictionaryArray.from_arrays(indices, names, safe=False),
            record=pa.array(records),
            # Where an input has no lines, a record's number stands for its line.
            line=pc.coalesce(batch["line"], records) if batch["line"].null_count else batch["line"],
        )
        counts = Counts.zero(stage_names)
        counts.stages[0].seconds = seconds
        size = sum(parcel.piece.size for parcel in parcels)
        yield Chunk(batch, counts, end, size, parcels[-1].progress, reports)
