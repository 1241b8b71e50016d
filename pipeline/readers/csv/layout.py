"""Recognises a table's separator, and its header under any title, from its first rows."""

from collections import Counter
from typing import NamedTuple

import regex

from pipeline.errors import InputError
from pipeline.readers.csv.rows import DOUBTED, ESCAPED, IGNORED, PLAIN, QUOTE, Dialect, cut_rows
from pipeline.readers.fields import OTHER_NAMES, TEXT_NAMES, Samples, folded
from pipeline.readers.framing import LF, Text
from pipeline.readers.options import ReadOptions

_SAMPLE_ROWS, _TITLE_ROWS = 200, 10
_NUMBER = regex.compile(r"[-+]?\d[\d.,:/ -]*%?")
_NO_NUMBER = frozenset("nan na n/a #n/a null none inf infinity".split())
_NAME = regex.compile(r"[\p{L}_#][\w #./()（）:-]{0,40}(?<![.:])")
_IDENTIFIER = regex.compile(r"[A-Za-z_][\w.]*", regex.ASCII)


class Row(NamedTuple):
    line: int
    raw: bytes
    cells: list[str]
    #: Whether a cell that is not quoted has a quote in it.
    has_bare_quote: bool

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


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
            dialect = dialect._replace(quotes=DOUBTED, width=_usual_width(rows))
        rows = _rows(text, dialect)

    at = _header_row(rows, wanted, options.header, text.name)
    header = None if at is None else rows[at]
    width = len(header.cells) if header else _usual_width(rows)
    if width == 1 and not options.delimiter:  # Then a comma is part of the text.
        rows = _rows(text, dialect := dialect._replace(delimiter=LF))
    body = [row.cells for row in rows if not header or row.line > header.line]
    samples: dict[str, list[str]] = {}
    for column in range(width):
        name = header.cells[column].strip().strip("\ufeff") if header else ""
        name = name if name and name not in samples else str(column + 1)
        samples[name if name not in samples else f"{name}.{column + 1}"] = _column(body, column)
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


def _column(body: list[list[str]], column: int) -> list[str]:
    return [cells[column] for cells in body if column < len(cells)]


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def _names(row: Row) -> set[str]:
    return set(map(folded, row.cells))


def _fit(rows: list[Row], wanted: set[str]) -> tuple[int, float]:
    """How well a separator splits: into the names asked for, and into rows of one width."""
    if not rows:
        return -1, 0
    width = _usual_width(rows)
    named = max(len(wanted & _names(row)) * (len(row.cells) > 1) for row in rows[:_TITLE_ROWS])
    even = sum(len(row.cells) == width for row in rows) / len(rows)
    quoted_well = 1 - sum(row.has_bare_quote for row in rows) / len(rows) / 100
    return named, even * quoted_well * (width > 1)


def _header_row(rows: list[Row], wanted: set[str], stated: bool | None, source: str) -> int | None:
    if stated is False:
        return None
    top, width = rows[:_TITLE_ROWS], _usual_width(rows)
    # A title fills fewer cells than the header, or has a blank line under it.
    under_titles = [
        at
        for at, row in enumerate(top)
        if all(above.filled < row.filled for above in top[:at])
        or (at and row.line > top[at - 1].line + 1 and _names(row) & (wanted or {"text"}))
    ]
    named = [at for at, row in enumerate(top) if _names(row) & wanted]
    named = named or [at for at in under_titles if "text" in _names(top[at])]
    if named:
        return max(
            named, key=lambda at: (len(_names(top[at]) & wanted), len(top[at].cells) >= width)
        )
    if len(top[0].cells) == 1 and _is_known(top[0]) and not any(map(_is_known, top[1:2])):
        return 0
    first = next((at for at in under_titles if top[at].filled >= min(width, 2)), 0)
    first = next((at for at in under_titles if at >= first and _is_known(top[at])), first)
    if stated or _is_header(rows[first], [row.cells for row in rows[first + 1 :]], source):
        return first
    return None


def _is_known(row: Row) -> bool:
    return bool(_names(row) & (TEXT_NAMES | OTHER_NAMES))


def _is_header(row: Row, body: list[list[str]], source: str) -> bool:
    cells = [(c.strip(), _column(body, n)) for n, c in enumerate(row.cells) if c.strip()]
    if all(folded(cell) in TEXT_NAMES | OTHER_NAMES for cell, _ in cells):
        return True
    if any(_is_a_value(cell, below) for cell, below in cells):
        return False
    known = _names(row) & TEXT_NAMES or len(_names(row) & OTHER_NAMES) > 1
    if known or any(_stands_out(cell, below) for cell, below in cells):
        return True
    raise InputError(
        f"Cannot tell whether line {row.line} of {source} ({', '.join(row.cells)}) names the "
        "columns. Pass --header or --no-header."
    )


def _is_a_value(cell: str, below: list[str]) -> bool:
    """Whether a cell can be no column's name. A first row that is taken for names is lost."""
    if not _NAME.fullmatch(cell) or cell in below or cell.lower() in _NO_NUMBER:
        return True
    is_phrase = (len(cell) > 8 and not cell.isascii()) or cell.count(" ") > 2
    return is_phrase and 3 * len(cell) * len(below) > sum(map(len, below))


def _stands_out(cell: str, below: list[str]) -> bool:
    """Whether a cell is unlike the rest of its column."""
    values = [value.strip() for value in below if value.strip()]
    if not values:
        return False
    numbers = all(_NUMBER.fullmatch(value) for value in values)
    classes = len(values) >= 10 and 5 * len(set(values)) <= len(values)
    phrases = not any(_IDENTIFIER.fullmatch(value) for value in values)
    return numbers or classes or (phrases and bool(_IDENTIFIER.fullmatch(cell)))
