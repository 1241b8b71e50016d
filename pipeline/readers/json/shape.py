"""Where a JSON file keeps its records: on lines, in an array, or in one document's lists."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from pipeline import limits
from pipeline.errors import InputError
from pipeline.readers.framing import Cutter, Frame, Text, cut_lines
from pipeline.readers.json.loading import is_object, load
from pipeline.readers.json.values import IN_ARRAY, ON_TOP, UNDER_KEY, ValueCutter
from pipeline.readers.objects import SAMPLE_RECORDS, Extractor
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Problem

_KEY_OF_LIST = re.compile(rb'"([^"\\]{0,200})"\s*:\s*\[')
_KEYS_TRIED = 20


def recognise(text: Text, options: ReadOptions) -> tuple[Cutter, Extractor]:
    def extractor(values: list[Any]) -> Extractor:
        if not (readable := [value for value in values if not isinstance(value, Problem)]):
            # Nothing to learn from: a record that is too large, or damage that will be reported.
            readable = [_nested((*(options.text or ["text"]), *options.extra_fields.values()))]
        return Extractor.for_sample(readable, options, text.name)

    is_array = text.head.lstrip().startswith(b"[")
    cutter = partial(ValueCutter, text.name, IN_ARRAY if is_array else ON_TOP)
    with suppress(InputError):  # Then it is JSON Lines with a broken start, or fails below.
        _peek_at_one_record(text, cutter)
    if _has_a_value_per_line(text):
        return cut_lines, extractor(sample(text, cut_lines))
    if is_array:
        return cutter(), extractor(sample(text, cutter()))

    is_small = len(text.head) < limits.SAMPLE_BYTES
    if is_small or len(_frame(text, cutter()).lines) > 1 or not (key := _main_list(text, options)):
        values = sample(text, cutter())
        found = extractor(values)
        key = _only_list(found) if len(values) == 1 else None
        if key and isinstance(values[0], dict) and isinstance(values[0].get(key), str):
            return cutter(), found  # One flat record, as in a folder of tiny files.
    else:
        found = extractor([{key: sample(text, ValueCutter(text.name, UNDER_KEY, key))}])
    if key and sample(text, ValueCutter(text.name, UNDER_KEY, key)):
        alone = not options.text and not is_small
        return ValueCutter(text.name, UNDER_KEY, key, alone), found.within()
    return cutter(), found


def sample(text: Text, cut: Cutter) -> list[Any]:
    frame = _frame(text, cut)
    return [load(frame.raw(row)) for row in range(min(len(frame.lines), SAMPLE_RECORDS))]


def _frame(text: Text, cut: Cutter) -> Frame:
    return cut(text.head, text.head_is_all, 1)


def _peek_at_one_record(text: Text, cutter: Callable[[], Cutter]) -> None:
    """Lengthen the head until a value ends well before it does, or is past the limit."""
    while not text.head_is_all and len(text.head) <= limits.MAX_RECORD_BYTES:
        ends = _frame(text, cutter()).records.ends
        if len(ends) > 1:
            return
        text.peek(min(4 * len(text.head), limits.MAX_RECORD_BYTES + limits.SAMPLE_BYTES))


def _has_a_value_per_line(text: Text) -> bool:
    lines = text.head.lstrip().splitlines()[:20]
    first, *more = [line for line in lines if line.strip()] or [b""]
    if not first.startswith((b"{", b"[")):
        return True
    if more and not isinstance(load(first), Problem):
        return True
    return first.startswith(b"{") and any(line[:1] == b"{" and is_object(line) for line in more)


def _main_list(text: Text, options: ReadOptions) -> str | None:
    """In one large document, the list that holds the wanted fields, or makes up most of it."""
    wanted = {name.partition(".")[0] for name in (*options.text, *options.extra_fields.values())}
    keys = [key.decode(errors="replace") for key in _KEY_OF_LIST.findall(text.head[: 1 << 20])]
    for key in list(dict.fromkeys(wanted if options.text else keys))[:_KEYS_TRIED]:
        _, starts, ends = _frame(text, ValueCutter(text.name, UNDER_KEY, key)).records
        is_bulk = 3 * int((ends - starts).sum()) > len(text.head)
        if wanted <= {key} and (is_bulk or (options.text and len(starts))):
            return key
    return None


def _only_list(found: Extractor) -> str | None:
    """The key under which all the fields lie."""
    key, *others = found.top_keys
    steps = [path[1] for path in found.paths.values() if len(path) > 1]
    return None if others or any(step.isdecimal() for step in steps) else key


def _nested(names: tuple[str, ...]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name in names:
        *parents, leaf = name.split(".")
        inner = record
        for parent in parents:
            inner = inner.setdefault(parent, {})
        inner.setdefault(leaf, {} if any(n.startswith(f"{name}.") for n in names) else "")
    return record
