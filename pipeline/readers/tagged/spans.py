"""JSON objects that hold a text and its entities as ranges of characters."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any
from unicodedata import normalize

import regex

from pipeline.errors import InputError
from pipeline.readers.fields import folded
from pipeline.readers.framing import Text, cut_lines
from pipeline.readers.json.loading import load
from pipeline.readers.json.values import IN_ARRAY, ValueCutter
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Piece, Problem, Report
from pipeline.readers.tagged.sentences import (
    Sentence,
    Unreadable,
    other_fields,
    read_sentences,
    refuse_fields,
    sample,
)
from pipeline.tagging import Entity, TagScheme, smallest_tokens

_TEXTS = ("text", "content", "sentence")
_SPANS = ("spans", "entities", "label", "labels", "annotations")
_STARTS = ("start", "start_offset", "start_idx", "begin")
_ENDS = ("end", "end_offset", "end_idx")
_LABELS = ("label", "type", "entity_type", "tag", "labels")
_QUOTES = ("text", "entity", "word", "mention")
_SURROGATE = regex.compile(r"\p{Surrogate}")


def read_spans(text: Text, options: ReadOptions, report: Report) -> Iterator[Piece]:
    """JSON Lines, or one array. The tokens are `smallest_tokens`, cut again at each span's edge."""
    refuse_fields(text, [*options.text[1:], *other_fields(options)])
    is_array = text.head.lstrip().startswith(b"[")

    def cutter() -> Any:
        return ValueCutter(text.name, IN_ARRAY) if is_array else cut_lines

    values = [load(record.encode()) for record in sample(text, cutter())]
    objects = [value for value in values if isinstance(value, dict)]
    if not text.head.strip():
        return iter(())
    text_field = _field(objects, options.text or _TEXTS, str, f"text of {text.name}", "--text")
    names = [str(options.label)] if options.label else _SPANS
    span_field = _field(objects, names, list | dict, f"spans of {text.name}", "--label")
    report["fields"] = {"text": text_field, "spans": span_field}
    parse = partial(_parse, text_field, span_field)
    return read_sentences(text, cutter(), parse, report, scheme=TagScheme())


def _field(objects: list[dict[str, Any]], names: Any, kind: Any, what: str, option: str) -> str:
    fields = dict.fromkeys(key for value in objects for key in value)
    for name in names:
        for field in fields:
            is_named = folded(field) == folded(name)
            if is_named and any(isinstance(value.get(field), kind) for value in objects):
                return field
    raise InputError(
        f"Cannot find the {what}. Its fields are: {', '.join(list(fields)[:30]) or 'none'}. "
        f"Name one with {option}."
    )


def _parse(text_field: str, span_field: str, record: str) -> Sentence:
    value = load(record.encode())
    if isinstance(value, Problem):
        raise Unreadable(value.reason, str(value.detail))
    if not isinstance(value, dict) or not isinstance(text := value.get(text_field), str):
        raise Unreadable("not_text", f"it has no text in '{text_field}'")
    if span_field not in value:
        raise Unreadable("missing_tag", f"it has no '{span_field}'")
    text = _SURROGATE.sub("\ufffd", text)
    try:
        spans = sorted({_trimmed(text, *span) for span in _spans(value[span_field] or [])})
    except (TypeError, ValueError, AttributeError):
        raise Unreadable("invalid_spans", "a span lacks its start, end or label") from None
    for one, other in pairwise(spans):
        if other.start < one.end:
            detail = f"the spans {one.start}-{one.end} and {other.start}-{other.end} overlap"
            raise Unreadable("invalid_spans", detail)
    edges = [0, *(edge for span in spans for edge in span[:2]), len(text)]
    places = [place for part in pairwise(edges) for place in smallest_tokens(text, *part)]
    starts = [start for start, _ in places]
    entities = [Entity(bisect_left(starts, a), bisect_left(starts, b), c) for a, b, c in spans]
    if any(entity.start == entity.end for entity in entities):
        raise Unreadable("invalid_spans", "a span holds nothing visible")
    tokens = [text[start:end] for start, end in places]
    return Sentence(tokens, TagScheme().tags(entities, len(tokens)), text=text)


def _spans(value: Any) -> Iterator[tuple[Any, ...]]:
    """Start, end, label and, where the file quotes it, the span's text."""
    if isinstance(value, dict):  # As CLUENER: {label: {quote: [[first, last]]}}
        for label, quotes in value.items():
            for quote, places in quotes.items():
                yield from ((start, end, label, quote) for start, end in places)
        return
    for span in value:
        if isinstance(span, dict):
            keys = (_STARTS, _ENDS, _LABELS, _QUOTES)
            yield tuple(next((span[key] for key in names if key in span), None) for names in keys)
        else:
            start, end, label = span
            yield start, end, label, None


def _trimmed(text: str, start: Any, end: Any, label: Any, quote: Any) -> Entity:
    """The end is exclusive, unless the quoted text shows that it is not."""
    if float(start) % 1 or float(end) % 1:
        raise ValueError
    start, end = int(start), int(end)
    if isinstance(label, list):
        (label,) = label
    if label is None or not (label := _SURROGATE.sub("\ufffd", str(label)).strip()):
        raise ValueError
    if isinstance(quote, str) and text[start:end] != quote:
        if text[start : end + 1] != quote:
            raise Unreadable("invalid_spans", f"the text at {start}-{end} is not {quote[:40]!r}")
        end += 1
    if not 0 <= start < end <= len(text) or not (part := text[start:end]).strip():
        raise Unreadable("invalid_spans", f"the span {start}-{end} is empty or outside the text")
    return Entity(end - len(part.lstrip()), start + len(part.rstrip()), normalize("NFC", label))
