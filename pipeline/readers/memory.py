"""Records that Python hands over: any iterable, a DataFrame, Arrow data or a `datasets` object."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64

from pipeline import limits
from pipeline.errors import InputError
from pipeline.readers import columnar
from pipeline.readers.fields import folded
from pipeline.readers.objects import SAMPLE_RECORDS, Extractor
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import PROBLEM, Piece, Report, Source, no_records

_RECORD_OVERHEAD = 64
_DATASET_ROWS = 1000
_LATE = f"A record has a {{0}}, but none of the first {SAMPLE_RECORDS:,} had. Pass {{0}}='{{0}}'."


class Records(Source):
    """`label`, `target`, `tokens` and `tags` are taken without being asked for."""

    def __init__(self, data: Any, options: ReadOptions, name: str) -> None:
        self.name, self._options = name, options
        self._data, self._is_arrow = _iterable(data)
        self._repeatable = isinstance(self._data, Collection | _DatasetBatches)
        self._used_up = [False]  # Shared with renamed copies.

    @property
    def columns(self) -> set[str]:
        return set(self._start[1].fields.extra) if self._start[1] else set()

    def identity(self) -> dict[str, Any]:
        return {"name": self.name, "path": None, "stamp": None, "options": self._options.given}

    def digest(self) -> str | None:
        if not self._repeatable:
            return None
        report: Report = {}
        for _ in self._hashed(self._pieces(), report):
            pass
        return report["digest"]

    def pieces(self, report: Report) -> Iterator[Piece]:
        report["format"] = "records"
        report |= self._start[1].fields.report() if self._start[1] else {}
        yield from self._pieces() if self._repeatable else self._hashed(self._pieces(), report)
        yield Piece(no_records, 0)

    def _hashed(self, pieces: Iterator[Piece], report: Report) -> Iterator[Piece]:
        digest = xxh3_64()
        for piece in pieces:
            batch = piece.parse()
            # Joining makes a fresh copy, free of the neighbours that a slice may hold on to.
            with pa.ipc.new_stream(sink := pa.BufferOutputStream(), batch.schema) as writer:
                writer.write_batch(pa.concat_batches([batch, batch[:0]]))
            digest.update(sink.getvalue())
            yield Piece(partial(pa.record_batch, batch), piece.size)
        report["digest"] = digest.hexdigest()

    @cached_property
    def _start(self) -> tuple[Iterator[Any], Extractor | None]:
        """The first pass over the data, of which a sample has been seen; and its fields."""
        items = iter(self._data)
        if self._is_arrow:
            peeked = list(islice(filter(len, items), 1))
            sample = columnar.sample_of(peeked[0]) if peeked else []
        else:
            peeked = sample = list(islice(_copied(items), SAMPLE_RECORDS))
            if self._repeatable:  # A label may first come late.
                late = (item for item in items if type(item) is dict and "label" in item)
                sample = [*islice(late, 1), *sample]
        extractor = _extractor(sample, self._options, self.name) if sample else None
        return chain(peeked, items), extractor

    def _pieces(self) -> Iterator[Piece]:
        first_pass, extractor = self._start
        if extractor is None:
            return
        items = self._data if self._repeatable or self._used_up[0] else first_pass
        if self._used_up[0] and isinstance(items, Iterator):
            raise InputError("These records came from an iterator, which is used up. Pass a list.")
        self._used_up[0] = True
        if self._is_arrow:
            yield from columnar.arrow_pieces(items, extractor)
        else:
            is_plain = type(items) is list and set(map(type, items)) == {str}
            for group, size in _text_groups(items) if is_plain else _groups(items, extractor):
                yield Piece(partial(_parse, group, extractor), size)


def _groups(items: Iterable[Any], extractor: Extractor) -> Iterator[tuple[list[Any], int]]:
    """A chunk's worth of records at a time, and their rough size. Digests depend on these edges."""
    group, size, key = [], 0, extractor.paths[extractor.fields.text[0]][0]
    unasked = {"label", "target"} - {*extractor.fields.extra, *extractor.paths}
    for item in _copied(items):
        text = item
        if isinstance(item, dict):
            for name in unasked:
                if name in item and (name == "label" or isinstance(item[name], str)):
                    raise InputError(_LATE.format(name))
            text = item.get(key)
        group.append(item)
        size += _RECORD_OVERHEAD + (2 * len(text) if isinstance(text, str) else 1000)
        if size >= limits.CHUNK_BYTES:
            yield group, size
            group, size = [], 0
    yield group, size


def _text_groups(texts: Any) -> Iterator[tuple[list[Any], int]]:
    """`_groups` of a list of strings, without a step of Python for each."""
    sizes = np.fromiter(chain([0], map(len, texts)), np.int64)
    before, start = 2 * sizes.cumsum() + _RECORD_OVERHEAD * np.arange(len(sizes)), 0
    while (end := int(before.searchsorted(before[start] + limits.CHUNK_BYTES))) < len(before):
        yield texts[start:end], int(before[end] - before[start])
        start = end
    yield texts[start:], int(before[-1] - before[start])


def _copied(items: Iterable[Any]) -> Iterator[Any]:
    """A producer may reuse its dictionary before a worker gets to it."""
    return (dict(item) if isinstance(item, dict) else item for item in items)


def _parse(group: list[Any], extractor: Extractor) -> pa.RecordBatch:
    batch = extractor.extract(group, None, lambda row: repr(group[row]))
    if "tokens" in batch.schema.names:
        lacking = pc.equal(batch["tokens"].value_lengths().fill_null(0), 0)
        if PROBLEM in batch.schema.names:
            lacking = pc.and_(lacking, batch[PROBLEM].is_null())
        if any(map(str.strip, batch["text"].filter(lacking).to_pylist())):
            raise InputError("Some records give tokens and some do not. Build them separately.")
    return batch


def _extractor(sample: list[Any], options: ReadOptions, name: str) -> Extractor:
    objects = [item for item in sample if isinstance(item, Mapping)]

    def holds(key: str, kind: Any) -> bool:
        return any(isinstance(item.get(key), kind) for item in objects)

    keys = {folded(key): key for item in objects for key in item if isinstance(key, str)}
    if not options.label and "label" in keys and keys["label"] not in options.text:
        options = replace(options, label=keys["label"])
    if not options.target and holds("target", str) and "target" not in options.text:
        options = replace(options, target="target")
    readable = [item for item in sample if isinstance(item, str | Mapping | list | tuple)]
    if not readable and any(item is not None for item in sample):
        raise InputError(f"A record is a string or a dictionary, not {type(sample[0]).__name__}.")
    given = [
        column for column in ("tokens", "tags") if holds(column, list) and holds("tokens", list)
    ]
    if given and not options.text and "text" not in keys:
        raise InputError("Records that give 'tokens' also need a 'text'.")
    for column, field in (("label", options.label), ("target", options.target)):
        if field == column and column not in keys:  # It may first come after the sample.
            readable = [{column: None}, *readable]
    extractor = Extractor.for_sample(readable or [""], options, name)
    extractor.typed = True
    for column in given:
        extractor.fields.extra[column], extractor.paths[column] = column, (column,)
    return extractor


class _DatasetBatches:
    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset.with_format("arrow")

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        for table in self._dataset.iter(_DATASET_ROWS):
            yield from table.combine_chunks().to_batches()


def _iterable(data: Any) -> tuple[Iterable[Any], bool]:
    """The data as record batches where that is possible, and whether it was."""

    def is_a(module: str, kind: str) -> bool:
        return module in sys.modules and isinstance(data, getattr(sys.modules[module], kind))

    if is_a("datasets", "Dataset"):
        return _DatasetBatches(data), True
    if is_a("pandas", "DataFrame"):
        if not data.columns.is_unique:
            raise InputError("Two columns of the DataFrame have the same name. Rename one.")
        try:
            return pa.Table.from_pandas(data, preserve_index=False).to_batches(), True
        except (pa.ArrowException, UnicodeError, OverflowError):  # A column of mixed types.
            return data.rename(columns=str).to_dict("records"), False
    if isinstance(data, pa.RecordBatchReader):
        return iter(data.read_next_batch, None), True
    if isinstance(data, pa.Array | pa.ChunkedArray):
        data = pa.table({"text": data})
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
        return pa.table(data).to_batches(), True
    if isinstance(data, str | bytes | Mapping | os.PathLike) or not isinstance(data, Iterable):
        raise InputError(
            f"from_records takes many records, not one {type(data).__name__}. Pass a list, a table "
            "or one split of a dataset; for files, use read()."
        )
    return sorted(data, key=str) if isinstance(data, set | frozenset) else data, False
