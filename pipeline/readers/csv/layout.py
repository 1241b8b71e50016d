"""Recognises a table's separator, and its header under any title, from its first rows."""

from typing import NamedTuple

from pipeline.errors import InputError
from pipeline.readers.csv.header import (
    TITLE_ROWS,
    Row,
    column_of,
    header_row,
    names_in,
    usual_width,
)
from pipeline.readers.csv.rows import DOUBTED, ESCAPED, IGNORED, PLAIN, QUOTE, Dialect, cut_rows
from pipeline.readers.fields import Samples, folded
from pipeline.readers.framing import LF, Text
from pipeline.readers.options import ReadOptions

_SAMPLE_ROWS = 200


class Layout(NamedTuple):
    dialect: Dialect
    header: Row | None
    #: The rows above the header.
    titles: list[Row]
    #: Column numbers stand for the names that are missing or taken.
    samples: Samples


def recognise(text: Text, options: ReadOptions, likeliest: str) -> Layout | None:
    """None for a file without rows."""
    wanted = {
        folded(n) for n in (*options.text, *options.extra_fields.values()) if not n.isdecimal()
    }
    delimiters = dict.fromkeys(options.delimiter or likeliest + "\t;,|")
    tables = {dialect: _rows(text, dialect) for dialect in map(Dialect, map(ord, delimiters))}
    dialect = max(tables, key=lambda d: _fit(tables[d], wanted or {"text"}))
    rows = tables[dialect]
    if not rows:
        if text.head_is_all:
            return None
        raise InputError(f"The first row of {text.name} is over 1 MiB long. Is it a table?")
    if dialect.delimiter == ord("\t"):  # Most TSV files quote nothing.
        if any(row.has_bare_quote for row in rows):
            dialect = dialect._replace(quotes=IGNORED)
        elif not any('"' in cell for row in rows for cell in row.cells):
            dialect = dialect._replace(quotes=DOUBTED, width=usual_width(rows))
        rows = _rows(text, dialect)

    at = header_row(rows, wanted, options.header, text.name)
    header = None if at is None else rows[at]
    width = len(header.cells) if header else usual_width(rows)
    if width == 1 and not options.delimiter:  # Then a comma is part of the text.
        rows = _rows(text, dialect := dialect._replace(delimiter=LF))
    body = [row.cells for row in rows if not header or row.line > header.line]
    samples: dict[str, list[str]] = {}
    for column in range(width):
        name = header.cells[column].strip().strip("\ufeff") if header else ""
        name = name if name and name not in samples else str(column + 1)
        samples[name if name not in samples else f"{name}.{column + 1}"] = column_of(body, column)
    return Layout(dialect._replace(width=width), header, rows[: at or 0], samples)


def _rows(text: Text, dialect: Dialect) -> list[Row]:
    frame = cut_rows(dialect, text.head, text.head_is_all, 1)
    starts, ends, kinds, edges = frame.extra
    rows = []
    for row in range(min(len(frame.lines), _SAMPLE_ROWS)):
        own = slice(edges[row], edges[row + 1])
        cells, bare = [], False
        for start, end, kind in zip(*(a[own].tolist() for a in (starts, ends, kinds)), strict=True):
            cell = text.head[start:end]
            bare |= kind == PLAIN and QUOTE in cell
            cells.append(
                (cell.replace(b'""', b'"') if kind == ESCAPED else cell).decode(errors="replace")
            )
        rows.append(Row(int(frame.lines[row]), frame.raw(row), cells, bare))
    return rows


def _fit(rows: list[Row], wanted: set[str]) -> tuple[int, float]:
    """How well a separator splits: into the names asked for, and into rows of one width."""
    if not rows:
        return -1, 0
    width = usual_width(rows)
    named = max(len(wanted & names_in(row)) * (len(row.cells) > 1) for row in rows[:TITLE_ROWS])
    even = sum(len(row.cells) == width for row in rows) / len(rows)
    quoted_well = 1 - sum(row.has_bare_quote for row in rows) / len(rows) / 100
    return named, even * quoted_well * (width > 1)
