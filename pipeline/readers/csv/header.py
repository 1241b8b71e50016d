"""Which of a table's first rows, if any, names its columns."""

from collections import Counter
from typing import NamedTuple

import regex

from pipeline.errors import InputError
from pipeline.readers.fields import OTHER_NAMES, TEXT_NAMES, folded

TITLE_ROWS = 10
_NUMBER = regex.compile(r"[-+]?\d[\d.,:/ -]*%?")
_NO_NUMBER = frozenset("nan na n/a #n/a null none inf infinity".split())
_NAME = regex.compile(r"[\p{L}_#][\w #./()（）:-]{0,40}(?<![.:])\??")
_IDENTIFIER = regex.compile(r"[A-Za-z_][\w.]*", regex.ASCII)
_KNOWN_WORDS = regex.compile(r"(?:\L<names>[ _-]?)+", names=TEXT_NAMES | OTHER_NAMES)


class Row(NamedTuple):
    line: int
    raw: bytes
    cells: list[str]
    #: Whether a cell that is not quoted has a quote in it.
    has_bare_quote: bool

    @property
    def filled(self) -> int:
        """pandas leaves the name of its index empty, so that cell counts as filled."""
        filled = [bool(cell.strip()) for cell in self.cells]
        return len(filled) if all(filled[1:]) else sum(filled)


def column_of(body: list[list[str]], column: int) -> list[str]:
    return [cells[column] for cells in body if column < len(cells)]


def usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def names_in(row: Row) -> set[str]:
    return set(map(folded, row.cells))


def header_row(rows: list[Row], wanted: set[str], stated: bool | None, source: str) -> int | None:
    if stated is False:
        return None
    top, width = rows[:TITLE_ROWS], usual_width(rows)
    # A title fills fewer cells than the header, or has a blank line under it.
    under_titles = [
        at
        for at, row in enumerate(top)
        if all(above.filled < row.filled for above in top[:at])
        or (at and row.line > top[at - 1].line + 1 and names_in(row) & (wanted or {"text"}))
    ]
    named = [at for at, row in enumerate(top) if names_in(row) & wanted]
    named = named or [
        at for at in under_titles if "text" in names_in(top[at]) and not _recurs(rows, at)
    ]
    if named:
        return max(
            named, key=lambda at: (len(names_in(top[at]) & wanted), len(top[at].cells) >= width)
        )
    if len(top[0].cells) == 1 and _is_known(top[0]) and not any(map(_is_known, top[1:2])):
        return 0
    first = next((at for at in under_titles if top[at].filled >= min(width, 2)), 0)
    first = next((at for at in under_titles if at >= first and _is_known(top[at])), first)
    if stated or _is_header(rows[first], [row.cells for row in rows[first + 1 :]], source):
        return first
    return None


def _is_known(row: Row) -> bool:
    return bool(names_in(row) & (TEXT_NAMES | OTHER_NAMES))


def _recurs(rows: list[Row], at: int) -> bool:
    """Whether a cell of this row comes again in its column, other than in a repeated header."""
    others = [row.cells for row in rows[at + 1 :] if names_in(row) != names_in(rows[at])]
    cells = enumerate(rows[at].cells)
    return any(cell.strip() and column_of(others, n).count(cell) > 1 for n, cell in cells)


def _is_header(row: Row, body: list[list[str]], source: str) -> bool:
    """A row that is wrongly taken for names is lost, so doubt ends in a question."""
    cells = [(c.strip(), _values(body, n)) for n, c in enumerate(row.cells) if c.strip()]
    names = [cell for cell, _ in cells]
    if all(_KNOWN_WORDS.fullmatch(folded(name)) for name in names):
        return True
    if any(c in below or _NUMBER.fullmatch(c) or c.lower() in _NO_NUMBER for c, below in cells):
        return False
    over_numbers = any(below and all(map(_NUMBER.fullmatch, below)) for _, below in cells)
    if any(_reads_as_text(cell, below) for cell, below in cells):
        if not over_numbers and not names_in(row) & TEXT_NAMES:
            return False
    elif (
        over_numbers
        or any(folded(name) in TEXT_NAMES or "_" in name for name in names)
        or len(names_in(row) & OTHER_NAMES) > 1
        or (sum(_stands_out(*cell) for cell in cells) > 1 and len({*map(str.islower, names)}) == 1)
    ):
        return True
    raise InputError(
        f"Cannot tell whether line {row.line} of {source} ({', '.join(row.cells)}) names the "
        "columns. Pass --header or --no-header."
    )


def _values(body: list[list[str]], column: int) -> list[str]:
    return [value.strip() for value in column_of(body, column) if value.strip()]


def _reads_as_text(cell: str, below: list[str]) -> bool:
    is_phrase = (len(cell) > 8 and not cell.isascii()) or cell.count(" ") > 2
    as_long_as_the_rest = 3 * len(cell) * len(below) > sum(map(len, below))
    return not _NAME.fullmatch(cell) or (is_phrase and as_long_as_the_rest)


def _stands_out(cell: str, below: list[str]) -> bool:
    """Whether a cell is no class among classes, or one word above phrases."""
    classes = len(below) >= 10 and 5 * len(set(below)) <= len(below)
    phrases = bool(below) and not any(map(_IDENTIFIER.fullmatch, below))
    return classes or (phrases and bool(_IDENTIFIER.fullmatch(cell)))
