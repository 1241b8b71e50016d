"""Reads files of rated word pairs, and files of analogies."""

import csv
import logging
import re
import unicodedata
from collections import Counter
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from pipeline import InputError, read_lines

log = logging.getLogger("trainers")

Pair = tuple[str, str, float]
Question = tuple[str, list[str]]  # Its section, and its four words.
_MOST_HEADINGS = 4


class _Row(NamedTuple):
    text: str
    section: str
    fields: list[str]
    numbers: list[float | None]


def read_questions(
    path: str | Path, encoding: str | None = None
) -> tuple[list[Pair], list[Question]]:
    """A file holds pairs if it has a column of numbers, and otherwise analogies."""
    rows, section = [], ""
    for line in map(str.strip, read_lines(path, encoding)):
        if line.startswith(": "):
            section = line[1:].strip()
        elif line.strip(",;") and not line.startswith("#"):
            fields = _fields(line.casefold())
            rows.append(_Row(line, section, fields, list(map(_number, fields))))
    if not rows:
        raise InputError(f"{path} holds no word pairs and no analogies.")
    numeric = Counter(i for row in rows for i, n in enumerate(row.numbers) if n is not None)
    if columns := sorted(i for i, count in numeric.items() if 2 * count >= len(rows)):
        return _pairs(path, rows, columns), []
    for row in rows:
        if len(row.fields) != 4 or not all(row.fields):
            raise _misfit(path, row, "the four words of an analogy, or two words and a rating")
    return [], [(row.section, row.fields) for row in rows]


def _pairs(path: str | Path, rows: list[_Row], numeric: list[int]) -> list[Pair]:
    """The words are in the first two columns of text, and the rating is the next number."""
    width = Counter(len(row.fields) for row in rows[::-1]).most_common(1)[0][0]
    first, second, *_ = (i for i in range(width + 2) if i not in numeric)
    rated = next((i for i in numeric if i > second), numeric[-1])
    headings = list(takewhile(lambda row: _is_heading(row, rated), rows[:_MOST_HEADINGS]))
    for row in headings:
        log.info("%s: taking %r as a heading.", path, row.text[:80])
    pairs = []
    for row in rows[len(headings) :]:
        is_whole = len(row.fields) == width > max(second, rated)
        rating = row.numbers[rated] if is_whole else None
        if rating is None or not (row.fields[first] and row.fields[second]):
            raise _misfit(path, row, "two words and a rating, in the columns of the other lines")
        pairs.append((row.fields[first], row.fields[second], rating))
    return pairs


def _is_heading(row: _Row, rated: int) -> bool:
    return rated >= len(row.numbers) or row.numbers[rated] is None


def _misfit(path: str | Path, row: _Row, wanted: str) -> InputError:
    return InputError(f"{path}: the line {row.text[:80]!r} must hold {wanted}.")


def _fields(line: str) -> list[str]:
    for delimiter in "\t;,":
        if line.count(delimiter) >= 2:
            try:
                return [field.strip() for field in next(csv.reader([line], delimiter=delimiter))]
            except csv.Error:
                break
    return line.split()


def _number(field: str) -> float | None:
    field = unicodedata.normalize("NFKC", field).replace(",", ".")
    return float(field) if re.fullmatch(r"[-+]?(\d++\.?\d*+|\.\d+)(e[-+]?\d+)?", field) else None
