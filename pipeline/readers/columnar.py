"""Arrow data: Parquet and Arrow files, and tables in memory."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline import limits
from pipeline.columns import TOKENS, TYPES
from pipeline.readers.fields import assemble
from pipeline.readers.objects import SAMPLE_RECORDS, Extractor
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Piece, Report, make_batch

_MOST_ROWS = 1 << 15
#: Rows after the sample may be far larger than those in it.
_MOST_PARQUET_ROWS = 1 << 10
_SAMPLE_ROWS = SAMPLE_RECORDS // 10


def read_columnar(
    file: IO[bytes], name: str, options: ReadOptions, report: Report
) -> Iterator[Piece]:
    batches: Iterable[pa.RecordBatch]
    if report["format"] == "parquet":
        import pyarrow.parquet as pq

        reader = pq.ParquetFile(file, buffer_size=limits.CHUNK_BYTES, pre_buffer=False)
        if (first := next(reader.iter_batches(_SAMPLE_ROWS), None)) is None:
            return
        extractor = extractor_for(first, options, name)
        columns = extractor.top_keys
        rows = min(_rows_in_a_chunk(first.select(columns)), _MOST_PARQUET_ROWS)
        batches = reader.iter_batches(rows, columns=columns, use_threads=False)
    else:
        if (first := next((batch for batch in _ipc_batches(file) if len(batch)), None)) is None:
            return
        extractor, batches = extractor_for(first, options, name), _ipc_batches(file)
    report |= extractor.fields.report()
    yield from arrow_pieces(batches, extractor)


def _ipc_batches(file: IO[bytes]) -> Iterator[pa.RecordBatch]:
    file.seek(0)
    has_footer = file.read(6) == b"ARROW1"
    file.seek(0)
    if has_footer:
        reader = pa.ipc.open_file(file)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    else:
        batches = pa.ipc.open_stream(file)
    for batch in batches:
        batch.validate(full=True)  # Kernels trust offsets.
        yield batch


def sample_of(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    return batch[:_SAMPLE_ROWS].to_pylist()


def extractor_for(batch: pa.RecordBatch, options: ReadOptions, name: str) -> Extractor:
    extractor = Extractor.for_sample(sample_of(batch), options, name)
    extractor.typed = True
    return extractor


def arrow_pieces(batches: Iterable[pa.RecordBatch], extractor: Extractor) -> Iterator[Piece]:
    for batch in batches:
        for part in _in_chunks(batch.select(extractor.top_keys)):
            yield Piece(partial(_parse, part, extractor), part.nbytes)


def _rows_in_a_chunk(batch: pa.RecordBatch) -> int:
    return max(1, min(_MOST_ROWS, len(batch) * limits.CHUNK_BYTES // max(batch.nbytes, 1)))


def _in_chunks(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    step = _rows_in_a_chunk(batch)
    for start in range(0, len(batch), step):
        part = batch[start : start + step]
        uneven = len(part) < len(batch) and part.nbytes > 2 * limits.CHUNK_BYTES
        yield from _in_chunks(part) if uneven and _is_flat(part) else [part]


def _is_flat(batch: pa.RecordBatch) -> bool:
    """A slice of a dictionary column is as large as the whole, so only flat data is re-cut."""
    return not any(pa.types.is_nested(t) or pa.types.is_dictionary(t) for t in batch.schema.types)


def _parse(batch: pa.RecordBatch, extractor: Extractor) -> pa.RecordBatch:
    fields = extractor.fields
    as_text = {*fields.text, *(f for c, f in fields.extra.items() if TYPES.get(c) == pa.string())}
    values = {}
    for name, path in extractor.paths.items():
        column = batch[path[0]]
        given_tokens = any(f == name and TYPES.get(c) == TOKENS for c, f in fields.extra.items())
        if len(path) > 1 or given_tokens or (name in as_text and pa.types.is_nested(column.type)):
            rows = batch.to_pylist()
            return extractor.extract(rows, None, lambda row: str(rows[row]))  # noqa: B023
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        if name in as_text:
            if pa.types.is_floating(column.type):
                column = pc.if_else(pc.is_nan(column), None, column)
            binary = pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)
            column = (column if binary else column.cast(pa.string())).cast(pa.binary())
        elif pa.types.is_large_string(column.type) or pa.types.is_string_view(column.type):
            column = column.cast(pa.string())
        values[name] = column
    return make_batch(None, assemble(values, fields))
