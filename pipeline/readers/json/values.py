"""Finds where JSON values start and end, so that a document of any size is parsed in pieces."""

import numpy as np

from pipeline import limits
from pipeline.errors import InputError
from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.spans import bytes_of, make_spans, scratch
from pipeline.readers.framing import CR, LF, Frame, find_any

#: The depth at which records stand: one after another, in an array, or in an object's array.
ON_TOP, IN_ARRAY, UNDER_KEY = range(3)
_FINE, _TOO_DEEP, _STRAY, _RIVAL = range(4)
_QUOTE, _BACKSLASH, _COMMA, _OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = b'"\\,[]{}'


class ValueCutter:
    """A `Cutter` for one file. It remembers how deep the bytes that it has used end.

    With `alone`, the list under `key` must be the document's only one of objects or strings.
    """

    def __init__(self, name: str, level: int, key: str = "", alone: bool = False) -> None:
        self._alone = alone
        self._name, self._level, self._key = name, level, bytes_of(key.encode())
        self._depth, self._inside = 0, level == ON_TOP

    def __call__(self, data: bytes, last: bool, line: int) -> Frame:
        found = scratch(3, len(data) + 1)
        scanned = bytes_of(data + b"\n" if last else data)
        count, used, breaks, self._depth, self._inside, fault = _scan(
            scanned,
            self._level,
            self._key,
            self._alone,
            self._depth,
            self._inside,
            limits.MAX_JSON_DEPTH,
            found,
        )
        where = f"{self._name}, after line {line + breaks:,},"
        if fault == _TOO_DEEP:
            raise InputError(f"{where} is nested past the limit of {limits.MAX_JSON_DEPTH} levels.")
        if fault == _RIVAL:
            raise InputError(
                f"{where} has a second list that may hold records. Name the text with --text, "
                f"by a path that starts with '{self._key.tobytes().decode()}' or the other's key."
            )
        if fault == _STRAY or (last and (self._depth or data[used:].strip())):
            raise InputError(f"{where} is cut short or has a bracket or quote out of place.")
        starts, ends, lines = found[:, :count].copy()
        spans = make_spans(data, starts, ends)
        return Frame(spans, lines + np.int64(line), min(used, len(data)), line + breaks)


@kernel
def _scan(
    data: np.ndarray,
    level: int,
    key: np.ndarray,
    alone: bool,
    depth: int,
    inside: bool,
    deepest: int,
    found: np.ndarray,
) -> tuple[int, int, int, int, bool, int]:
    """Fill `found` with starts, ends and lines. Gives their count, the last place between two
    values (its byte, line, depth, and whether it is inside the records' array), and any fault."""
    count = at = line = 0
    resting = (0, 0, depth, inside)
    start, is_key, fault, opened_other = -1, False, _FINE, False
    while at < len(data) and not fault:
        byte, among_records = data[at], inside and depth == level
        closes = byte == _CLOSE_LIST or byte == _CLOSE_OBJECT
        ends_value = closes or byte == _COMMA or byte == LF or byte == CR
        if among_records and start >= 0 and ends_value:  # A number, a string or junk.
            found[1, count], count, start = at, count + 1, -1
        elif among_records and start < 0 and byte > 32 and not ends_value:
            found[0, count], found[2, count], start = at, line, at
        elif depth == 0 < level and byte > 32:
            fault = _STRAY * (byte != (_OPEN_LIST if level == IN_ARRAY else _OPEN_OBJECT))
        if opened_other and byte > 32:
            opened_other, fault = False, _RIVAL * (byte == _QUOTE or byte == _OPEN_OBJECT)

        at += 1
        if byte == _QUOTE:
            first = at
            at, line = _string_end(data, at, line)
            is_key = not inside and _equals(data, first, at - 1, key)
        elif byte == _OPEN_LIST or byte == _OPEN_OBJECT:
            depth += 1
            inside |= byte == _OPEN_LIST and depth == level and (is_key or level == IN_ARRAY)
            opened_other = alone and byte == _OPEN_LIST and depth == level and not inside
            fault = _TOO_DEEP if depth > deepest + level else fault
        elif closes:
            depth -= 1
            if inside and depth == level and start >= 0:
                found[1, count], count, start = at, count + 1, -1
            inside &= depth >= level
            fault = _STRAY if depth < 0 else fault
        elif byte == LF or (byte == CR and (at == len(data) or data[at] != LF)):
            line += 1
        if (
            start < 0
            and not fault
            and ends_value
            and not opened_other
            and not (is_key and byte < 32)
        ):
            resting = (at, line, depth, inside)
    return count, resting[0], resting[1], resting[2], resting[3], fault


@inline
def _string_end(data: np.ndarray, at: int, line: int) -> tuple[int, int]:
    while at < len(data):
        at = find_any(data, at, _QUOTE, _BACKSLASH, LF)
        if at == len(data) or data[at] == _QUOTE:
            break
        line += data[at] == LF
        at += 1 + (data[at] == _BACKSLASH)
    return at + 1, line


@inline
def _equals(data: np.ndarray, start: int, end: int, key: np.ndarray) -> bool:
    same = end - start == len(key) and end <= len(data)
    for i in range(len(key)):
        same = same and data[start + i] == key[i]
    return same
