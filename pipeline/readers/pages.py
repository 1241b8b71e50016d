"""Saved HTML pages: a record for each, with its title."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa

from pipeline.markup import parse_html, visible_text
from pipeline.readers.framing import Frame, Text, cut_nothing
from pipeline.readers.objects import Extractor
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Piece, Report, undecodable

COLUMNS = ("title",)


def read_page(text: Text, options: ReadOptions, report: Report) -> Iterator[Piece]:
    options = replace(options, keep=list(dict.fromkeys([*COLUMNS, *options.keep])))
    extractor = Extractor.for_sample([{"text": "", "title": ""}], options, text.name)
    by_block = options.record in ("line", "paragraph")
    for frame in text.frames(cut_nothing):
        yield Piece(partial(_parse, frame, extractor, by_block), frame.used)


def _parse(frame: Frame, extractor: Extractor, by_block: bool) -> pa.RecordBatch:
    try:
        page = parse_html(frame.raw(0).decode())
    except UnicodeDecodeError:
        return extractor.extract([undecodable(b"")], frame.lines, frame.raw)
    title = page.css_first("head > title")
    fields = {"title": title and " ".join(title.text().split())}
    text = visible_text(page)
    fields["text"] = text.split("\n") if by_block else text
    return extractor.extract([fields], frame.lines, frame.raw)
