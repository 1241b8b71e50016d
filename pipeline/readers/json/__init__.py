"""JSON Lines, JSON arrays and nested documents. The content decides which, not the file's name."""

import copy
import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import orjson
import pyarrow as pa

from pipeline.readers.fields import assemble
from pipeline.readers.framing import Cutter, Frame, Text, cut_lines
from pipeline.readers.json.flat import flat_schema, parse_flat
from pipeline.readers.json.values import IN_ARRAY, ON_TOP, UNDER_KEY, ValueCutter
from pipeline.readers.objects import SAMPLE_RECORDS, Extractor
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Piece, Problem, Report, make_batch, undecodable

_KEY_OF_LIST = re.compile(rb'"([^"\\]{0,200})"\s*:\s*\[')


def read_json(text: Text, options: ReadOptions, report: Report) -> Iterator[Piece]:
    if not text.head.strip() and text.head_is_all:
        return
    cut, extractor = _recognise(text, options)
    report["format"] = "jsonl" if cut is cut_lines else "json"
    report |= extractor.fields.report()
    schema = flat_schema(extractor, _sample(text, copy.copy(cut)))
    for frame in text.frames(cut):
        yield Piece(partial(_parse, frame, extractor, schema), frame.used)


def is_object(line: bytes) -> bool:
    return isinstance(_load(line), dict)


def _recognise(text: Text, options: ReadOptions) -> tuple[Cutter, Extractor]:
    def extractor(sample: list[Any]) -> Extractor:
        if not (readable := [value for value in sample if not isinstance(value, Problem)]):
            # Nothing to learn from: a record that is too large, or damage that will be reported.
            named = (*(options.text or ["text"]), *options.extra_fields.values())
            readable = [_nested(named)]
        return Extractor.for_sample(readable, options, text.name)

    if _has_a_value_per_line(text):
        return cut_lines, extractor(_sample(text, cut_lines))
    if text.head.lstrip().startswith(b"["):
        cutter = partial(ValueCutter, text.name, IN_ARRAY)
        return cutter(), extractor(_sample(text, cutter()))

    documents = _sample(text, ValueCutter(text.name, ON_TOP))
    # One document that goes on past the head is known by the start of its lists.
    sample = documents or [lists for lists in [_lists_in_head(text)] if lists]
    found = extractor(sample)
    key, *others = {path[0] for path in found.paths.values()}
    steps = [path[1] for path in found.paths.values() if len(path) > 1]
    one_list = len(sample) == 1 and not others and not any(step.isdecimal() for step in steps)
    if one_list and _sample(text, ValueCutter(text.name, UNDER_KEY, key)):
        return ValueCutter(text.name, UNDER_KEY, key), found.within()
    return ValueCutter(text.name, ON_TOP), found


def _nested(names: tuple[str, ...]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name in names:
        *parents, leaf = name.split(".")
        inner = record
        for parent in parents:
            inner = inner.setdefault(parent, {})
        inner.setdefault(leaf, {} if any(n.startswith(f"{name}.") for n in names) else "")
    return record


def _has_a_value_per_line(text: Text) -> bool:
    first, *more = [line for line in text.head.lstrip().splitlines()[:20] if line.strip()] or [b""]
    if not first.startswith((b"{", b"[")):
        return True
    if not isinstance(_load(first), Problem):
        return bool(more)
    return first.startswith(b"{") and any(line[:1] == b"{" and is_object(line) for line in more)


def _lists_in_head(text: Text) -> dict[str, list[Any]]:
    keys = dict.fromkeys(match[1] for match in _KEY_OF_LIST.finditer(text.head))
    names = [key.decode("utf-8", "replace") for key in keys][:100]
    lists = {name: _sample(text, ValueCutter(text.name, UNDER_KEY, name)) for name in names}
    return {name: items for name, items in lists.items() if items}


def _sample(text: Text, cut: Cutter) -> list[Any]:
    frame = cut(text.head, text.head_is_all, 1)
    return [_load(frame.raw(row)) for row in range(min(len(frame.lines), SAMPLE_RECORDS))]


def _parse(frame: Frame, extractor: Extractor, schema: pa.Schema | None) -> pa.RecordBatch:
    if schema and (values := parse_flat(frame, schema, extractor)):
        return make_batch(frame.lines, assemble(values, extractor.fields))
    raws = frame.raws()
    try:
        loaded = list(map(orjson.loads, raws))
    except orjson.JSONDecodeError:
        loaded = list(map(_load, raws))
    return extractor.extract(loaded, frame.lines, raws.__getitem__)


def _load(raw: bytes) -> Any:
    """The value, or a `Problem`."""
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        pass
    try:  # Python's own parser reads what it writes: NaN and lone surrogates.
        return json.loads(raw.decode("utf-8-sig"), strict=False)
    except UnicodeDecodeError:
        return undecodable(raw)
    except RecursionError:
        return Problem("too_deep", "it is nested too deeply")
    except ValueError as error:
        return Problem("invalid_json", f"it is not JSON ({getattr(error, 'msg', 'bad number')})")
