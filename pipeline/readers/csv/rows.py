"""Finds the rows and cells of a delimited file, and the line on which each row starts.

Well-formed files give what Python's `csv` gives. A quote opens a cell only if it also closes one:
otherwise it is a plain character, so that it can never swallow the rows that follow.
"""

from typing import NamedTuple

import numpy as np

from pipeline import limits
from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.spans import bytes_of, make_spans, scratch
from pipeline.readers.framing import CR, LF, Frame, after_break, find_any, is_blank

QUOTE, _BACKSLASH = b'"\\'
#: A cell is plain, quoted, or quoted with doubled quotes inside.
PLAIN, QUOTED, ESCAPED, UNCLOSED = range(4)
#: A doubted quote is text if it would join lines that are each a full row.
TRUSTED, DOUBTED, IGNORED = range(3)
#: Even a trusted quote has not closed if the lines in it are full rows, with this many separators.
_TOO_MANY_FOR_CHANCE = 12


class Dialect(NamedTuple):
    #: A byte; LF for a file of one column.
    delimiter: int
    quotes: int = TRUSTED
    #: The cells in a row, or 0 if that is not known yet.
    width: int = 0


class Cells(NamedTuple):
    """Row `i` has the cells from `rows[i]` to `rows[i + 1]`."""

    starts: np.ndarray
    ends: np.ndarray
    kinds: np.ndarray
    rows: np.ndarray


def cut_rows(dialect: Dialect, data: bytes, last: bool, line: int) -> Frame:
    """The rows that are not blank, with their `Cells` as the frame's extra."""
    room = scratch(7, len(data) + 2)
    rows, cells = room[:3], Cells(room[3], room[4], room[5].view(np.uint8), room[6])
    stop = max(2 * limits.CHUNK_BYTES, limits.SAMPLE_BYTES)
    count, used, breaks = _rows(
        bytes_of(data), last, dialect, stop, limits.MAX_RECORD_BYTES, rows, cells
    )
    starts, ends, lines = rows[:, :count].copy()
    sizes = (*[cells.rows[count]] * 3, count + 1)
    found = Cells._make(part[:size].copy() for part, size in zip(cells, sizes, strict=True))
    return Frame(make_spans(data, starts, ends), lines + np.int64(line), used, line + breaks, found)


@kernel
def _rows(
    data: np.ndarray,
    last: bool,
    dialect: Dialect,
    stop: int,
    largest: int,
    rows: np.ndarray,
    cells: Cells,
) -> tuple[int, int, int]:
    cells.rows[0] = count = start = line = 0
    while start < min(len(data), stop):
        at, cell, breaks, blank = start - 1, np.int64(cells.rows[count]), 0, True
        while at < start or (data[at] == dialect.delimiter != LF):
            patient = not last and len(data) - start <= largest
            first, end, kind, at, inner = _cell(data, at + 1, start, dialect, patient)
            cells.starts[cell], cells.ends[cell], cells.kinds[cell] = first, end, kind
            cell, breaks = cell + 1, breaks + inner
            blank = blank and kind == PLAIN and is_blank(data, first, end)
            if at == len(data):
                break
        if at == len(data) and not last:
            break
        if not blank:
            rows[0, count], rows[1, count], rows[2, count] = start, at, line
            count += 1
            cells.rows[count] = cell
        start, line = after_break(data, at), line + breaks + 1
    return count, start, line


@inline
def _cell(data: np.ndarray, start: int, row: int, dialect: Dialect, patient: bool) -> tuple:
    """Its content's start and end, its kind, where it ends, and the line breaks in it."""
    opening, kind = _past_spaces(data, start, dialect), PLAIN
    if dialect.quotes != IGNORED and opening < len(data) and data[opening] == QUOTE:
        closing, breaks, escaped = _closing_quote(data, opening + 1)
        end = _past_spaces(data, min(closing + 1, len(data)), dialect)
        if closing == len(data) and patient:
            return start, end, PLAIN, end, 0
        closed = closing < len(data) and (
            end == len(data) or data[end] == dialect.delimiter or data[end] == LF or data[end] == CR
        )
        doubted = dialect.quotes == DOUBTED
        if closed and breaks * (dialect.width - 1) >= (1 if doubted else _TOO_MANY_FOR_CHANCE):
            if patient and find_any(data, end, LF, CR, CR) == len(data):
                return start, len(data), PLAIN, len(data), 0
            closed = not _is_plain_rows(data, row, end, dialect)
        if not doubted and (breaks or closing == len(data) or data[closing - 1] == _BACKSLASH):
            kind = UNCLOSED
        if closed:
            return opening + 1, closing, ESCAPED if escaped else QUOTED, end, breaks
    end = find_any(data, start, dialect.delimiter, LF, CR)
    return start, end, kind, end, 0


@inline
def _past_spaces(data: np.ndarray, at: int, dialect: Dialect) -> int:
    while at < len(data) and data[at] == 32 != dialect.delimiter:
        at += 1
    return at


@inline
def _closing_quote(data: np.ndarray, at: int) -> tuple[int, int, bool]:
    """The first quote that is not doubled, the line breaks before it, and whether any was."""
    breaks, escaped = 0, False
    while at < len(data):
        at = find_any(data, at, QUOTE, LF, CR)
        if at < len(data) and data[at] != QUOTE:
            at, breaks = after_break(data, at), breaks + 1
        elif at + 1 < len(data) and data[at + 1] == QUOTE:
            at, escaped = at + 2, True
        else:
            break
    return at, breaks, escaped


@inline
def _is_plain_rows(data: np.ndarray, at: int, end: int, dialect: Dialect) -> bool:
    """Whether each line up to the one that holds `end` is a full row when quotes are ignored."""
    cells = 1
    while True:
        at = find_any(data, at, dialect.delimiter, LF, CR)
        if at < len(data) and data[at] == dialect.delimiter:
            at, cells = at + 1, cells + 1
        elif cells != dialect.width or at >= end:
            return cells == dialect.width
        else:
            at, cells = after_break(data, at), 1
