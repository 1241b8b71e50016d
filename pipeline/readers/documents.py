"""`<doc>` blocks, as Sogou's news and WikiExtractor have them.

They only look like XML: there is no root, and `&` and `<` stand bare in the text.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.kernels.spans import make_spans
from pipeline.readers.framing import Frame, Text, cut_lines
from pipeline.readers.objects import Extractor
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Piece, Problem, Report, undecodable

WIKI_START = re.compile(rb"\s*<doc [^>\n]*\bid=")
SOGOU_START = re.compile(rb"\s*(?:<\?xml[^>]*>\s*)?(?:<\w+>\s*)?<doc>\s*<")

_WRAPPING = re.compile(r"(?:\s|\ufeff|<\?xml[^>]*>|</?\w+>)*")
_OPENING = re.compile(r'<doc( [^\n]*?"|) *>')
_NEXT = re.compile(r"</doc>\s*<doc[ >]")
_ATTRIBUTE = re.compile(r'(\w+)="([^\n]*?)"(?= +\w+="| *$)')
_ELEMENT = re.compile(r"\s*<(\w+)(/?)>")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_ALIASES = {"content": "text", "contenttitle": "title"}
COLUMNS = ("title", "url")


def read_documents(text: Text, options: ReadOptions, report: Report) -> Iterator[Piece]:
    """A record for each block; with `record="line"`, for each line of its text."""
    load = partial(_load, has_elements=report["format"] == "sogou", unit=options.record)
    first = _cut(text.head, text.head_is_all, 1).raws()[:10]
    sample = [doc for doc in map(load, first) if isinstance(doc, dict)]
    options = replace(options, keep=list(dict.fromkeys([*COLUMNS, *options.keep])))
    usual = dict.fromkeys(("text", *COLUMNS), "")
    extractor = Extractor.for_sample([usual, *sample], options, text.name)
    report |= extractor.fields.report()
    for frame in text.frames(_cut):
        yield Piece(partial(_parse, frame, load, extractor), frame.used)


def _cut(data: bytes, last: bool, line: int) -> Frame:
    """From each line that opens a block to the next, so that a lost `</doc>` spoils only one."""
    frame = cut_lines(data, last, line)
    buffer, starts, _ = frame.records
    tags = np.flatnonzero(buffer[starts] <= ord("<")).tolist()
    rows = [
        r for r in tags if data[starts[r] : starts[r] + 16].lstrip()[:5] in (b"<doc>", b"<doc ")
    ]
    if len(starts) and rows[:1] != [0]:
        before = data[: starts[rows[0]] if rows else frame.used].decode(errors="replace")
        rows = rows if _WRAPPING.fullmatch(before) else [0, *rows]
    edges, lines = (
        np.append(starts[rows], frame.used),
        np.append(frame.lines[rows], frame.next_line),
    )
    if rows and not last:
        edges, lines = edges[:-1], lines[:-1]
    spans = make_spans(data, edges[:-1], edges[1:])
    return Frame(spans, lines[:-1], int(edges[-1]), int(lines[-1]))


def _parse(frame: Frame, load: Any, extractor: Extractor) -> pa.RecordBatch:
    raws = frame.raws()
    return extractor.extract(list(map(load, raws)), frame.lines, raws.__getitem__)


def _load(raw: bytes, has_elements: bool, unit: str | None) -> dict[str, Any] | Problem:
    try:
        block = raw.decode().lstrip()
    except UnicodeDecodeError:
        return undecodable(raw)
    if "\r" in block:
        block = block.replace("\r\n", "\n").replace("\r", "\n")
    opening, end = _OPENING.match(block), block.rfind("</doc>")
    if not opening or end < 0 or _NEXT.search(block) or not _WRAPPING.fullmatch(block, end):
        return Problem("broken_document", "it is not one whole <doc> block")
    fields: dict[str, Any] = dict(_ATTRIBUTE.findall(opening[1]))
    body = block[opening.end() : end]
    if not has_elements:
        fields["text"] = body.strip()
    elif (elements := _elements(body)) is None:
        return Problem("broken_document", "an element in it never closes")
    else:
        fields |= elements
    fields = {name: _unescape(value) for name, value in fields.items()}
    fields |= {alias: fields[name] for name, alias in _ALIASES.items() if name in fields}
    if unit in ("line", "paragraph") and fields.get("text"):
        parts = fields["text"].split("\n" if unit == "line" else "\n\n")
        fields["text"] = [part for part in parts if part.strip()]
    return fields


def _elements(body: str) -> dict[str, str] | None:
    elements, at = {}, 0
    while element := _ELEMENT.match(body, at):
        closing = "" if element[2] else f"</{element[1]}>"
        if (end := body.find(closing, element.end())) < 0:
            return None
        elements[element[1]], at = body[element.end() : end], end + len(closing)
    return None if body[at:].strip() else elements


def _unescape(value: str) -> str:
    if value.startswith("<![CDATA[") and value.endswith("]]>"):
        return value[9:-3]
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), value) if "&" in value else value
