"""JSON Lines, JSON arrays and nested documents. The content decides which, not the file's name."""

import copy
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.kernels.spans import gather
from pipeline.readers.fields import assemble
from pipeline.readers.framing import Frame, Text, cut_lines
from pipeline.readers.json.flat import flat_schema, parse_flat
from pipeline.readers.json.loading import load, load_slowly
from pipeline.readers.json.shape import recognise, sample
from pipeline.readers.objects import Extractor
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Piece, Report, make_batch

#: orjson would round it to a float.
_LONG_INTEGER = r"[:,\[]\s*-?\d{19}"
#: Arrow takes as long to start as Python's parser takes for this many bytes.
TINY_BYTES = 1 << 14


def read_json(text: Text, options: ReadOptions, report: Report) -> Iterator[Piece]:
    if not text.head.strip() and text.head_is_all:
        return
    cut, extractor = recognise(text, options)
    report["format"] = "jsonl" if cut is cut_lines else "json"
    report |= extractor.fields.report()
    if text.head_is_all and len(text.head) < TINY_BYTES:
        parse = partial(_parse_tiny, extractor)
    else:
        parse = partial(_parse, extractor, flat_schema(extractor, sample(text, copy.copy(cut))))
    text.head = b""  # It may have grown large.
    for frame in text.frames(cut):
        yield Piece(partial(parse, frame), frame.used)


def _parse_tiny(extractor: Extractor, frame: Frame) -> pa.RecordBatch:
    raws = frame.raws()
    return extractor.extract(list(map(load_slowly, raws)), frame.lines, raws.__getitem__)


def _parse(extractor: Extractor, schema: pa.Schema | None, frame: Frame) -> pa.RecordBatch:
    if schema and (values := parse_flat(frame, schema, extractor)):
        return make_batch(frame.lines, assemble(values, extractor.fields))
    records = gather(frame.records, pa.binary())
    raws, slow = records.to_pylist(), pc.match_substring_regex(records, _LONG_INTEGER).to_pylist()
    loaded = [load_slowly(raw) if long else load(raw) for raw, long in zip(raws, slow, strict=True)]
    return extractor.extract(loaded, frame.lines, raws.__getitem__)
