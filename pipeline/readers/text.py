"""Plain text, by line, paragraph or file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline import limits
from pipeline.errors import InputError
from pipeline.kernels.spans import gather, make_spans
from pipeline.readers.framing import CR, Frame, Text, cut_lines, cut_nothing, cut_paragraphs
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Piece, Report, make_batch

_GAPS = (b" ", "。".encode())


def read_text(text: Text, options: ReadOptions, report: Report) -> Iterator[Piece]:
    named = [field for field in options.text if field not in ("text", "1")]
    for field in (*named, *options.extra_fields.values()):
        raise InputError(
            f"{text.name} is plain text, which has no field '{field}'. "
            "For a table pass --format csv or --format tsv; for a folder per class, --label folder."
        )
    report["record"] = unit = options.record or "line"
    by_line = cut_lines if options.as_is else _cut_short_lines
    cut = {"line": by_line, "paragraph": cut_paragraphs, "file": cut_nothing}[unit]
    for frame in text.frames(cut):
        yield Piece(PlainText(frame, unit != "line"), frame.used)


@dataclass(slots=True)
class PlainText:
    """A piece's `parse`."""

    frame: Frame
    has_breaks: bool

    def __call__(self) -> pa.RecordBatch:
        texts = gather(self.frame.records, pa.binary())
        if self.has_breaks and CR in self.frame.records.data:
            texts = pc.replace_substring(pc.replace_substring(texts, "\r\n", "\n"), "\r", "\n")
        return make_batch(self.frame.lines, {"text": texts})

    @staticmethod
    def joined(parts: Sequence["PlainText"]) -> "PlainText":
        if len(parts) == 1:
            return parts[0]
        frames = [part.frame for part in parts]
        data, starts, ends = zip(*(frame.records for frame in frames), strict=True)
        shifts = np.cumsum([0, *map(len, data[:-1])]).repeat(list(map(len, starts)))
        edges = (np.concatenate(edge) + shifts for edge in (starts, ends))
        records = make_spans(np.concatenate(data), *edges)
        lines = np.concatenate([frame.lines for frame in frames])
        return PlainText(Frame(records, lines, 0, 0), parts[0].has_breaks)


def _cut_short_lines(data: bytes, last: bool, line: int) -> Frame:
    """Lines, with any that is too long split after a space or a Chinese full stop."""
    frame = cut_lines(data, last, line)
    if len(data) <= limits.MAX_LINE_BYTES:
        return frame
    _, starts, ends = frame.records
    long = np.flatnonzero(ends - starts > limits.MAX_LINE_BYTES)
    lines, used = frame.lines, frame.used
    for row in long[::-1]:
        gaps = _gaps(data, int(starts[row]), int(ends[row]))
        starts, ends = np.insert(starts, row + 1, gaps), np.insert(ends, row, gaps)
        lines = np.insert(lines, row, [lines[row]] * len(gaps))
    if gaps := _gaps(data, used, len(data)):  # The line that has not ended yet.
        starts, ends = np.append(starts, [used, *gaps[:-1]]), np.append(ends, gaps)
        lines, used = np.append(lines, [frame.next_line] * len(gaps)), gaps[-1]
    return Frame(make_spans(data, starts, ends), lines, used, frame.next_line)


def _gaps(data: bytes, start: int, end: int) -> list[int]:
    """Where to split the line from `start` to `end`, so that what is left is short enough."""
    gaps = []
    while end - start > limits.MAX_LINE_BYTES:
        beyond = start + limits.LINE_PIECE_BYTES
        for stop in (beyond + limits.LINE_PIECE_BYTES, end):
            found = [at + len(gap) for gap in _GAPS if (at := data.find(gap, beyond, stop)) >= 0]
            if found:
                break
        else:
            break
        gaps.append(start := min(found))
    return gaps
