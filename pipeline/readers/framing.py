"""Cuts a stream of UTF-8 at record edges, so that each piece can be parsed on its own."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from pipeline import limits
from pipeline.kernels.intrinsics import lowest_bit, match32
from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.spans import Spans, bytes_of, frozen, make_spans, scratch
from pipeline.readers.source import check_record_size

CR, LF = 13, 10


class Frame(NamedTuple):
    """The whole records at the start of some bytes."""

    records: Spans
    lines: np.ndarray
    #: The bytes that they take, and the line on which the rest starts.
    used: int
    next_line: int
    #: Whatever else the cutting found out.
    extra: Any = None

    def raw(self, row: int) -> bytes:
        return self.records.data[self.records.starts[row] : self.records.ends[row]].tobytes()

    def raws(self) -> list[bytes]:
        data = self.records.data[: self.used].tobytes()
        edges = zip(self.records.starts.tolist(), self.records.ends.tolist(), strict=True)
        return [data[start:end] for start, end in edges]


#: Takes bytes, whether they end the input, and the number of their first line.
Cutter = Callable[[bytes, bool, int], Frame]


class Text:
    """A text file being read once. `head` is its start, to recognise it by."""

    def __init__(self, name: str, blocks: Iterator[tuple[bytes, bool]]) -> None:
        self.name = name
        self._peeked, self._unread = [next(blocks)], blocks
        self.peek(limits.SAMPLE_BYTES)

    def peek(self, size: int) -> None:
        """Make `head` this long, if there is that much."""
        peeked, blocks = self._peeked, self._unread
        while not peeked[-1][1] and sum(len(block) for block, _ in peeked) < size:
            peeked.append(next(blocks))
        start = b"".join(block for block, _ in peeked)
        self.head = start[:size]
        self.head_is_all = peeked[-1][1] and len(start) == len(self.head)

    def frames(self, cut: Cutter) -> Iterator[Frame]:
        rest, line = b"", 1
        peeked, self._peeked = self._peeked, []
        for block, last in chain(_emptying(peeked), self._unread):
            rest += block
            held = b"\r" if rest.endswith(b"\r") and not last else b""  # Its LF may be yet to come.
            rest = rest.removesuffix(held)
            while rest:
                frame = cut(rest, last, line)
                rest, line = rest[frame.used :], frame.next_line
                if len(frame.lines):
                    yield frame
                if not frame.used or (len(rest) < limits.CHUNK_BYTES and not last):
                    break
            rest += held
            check_record_size(len(rest) - len(held), f"The record on line {line:,} of {self.name}")


def _emptying(blocks: list[tuple[bytes, bool]]) -> Iterator[tuple[bytes, bool]]:
    while blocks:
        yield blocks.pop(0)


@inline
def find_any(data: np.ndarray, at: int, one: int, two: int, three: int) -> int:
    """Where the first of three bytes stands from `at` on, or the end."""
    while at + 32 <= len(data):
        found = match32(data, at, one) | match32(data, at, two) | match32(data, at, three)
        if found:
            return at + lowest_bit(found)
        at += 32
    while at < len(data) and data[at] != one and data[at] != two and data[at] != three:
        at += 1
    return at


@inline
def after_break(data: np.ndarray, at: int) -> int:
    """Past the LF, CRLF or CR at `at`."""
    if at + 1 < len(data) and data[at] == CR and data[at + 1] == LF:
        return at + 2
    return min(at + 1, len(data))


@inline
def is_blank(data: np.ndarray, at: int, end: int) -> bool:
    """Whether there are only spaces, the ideographic one included, tabs and the like."""
    while at < end:
        if data[at] <= 32:
            at += 1
        elif at + 2 < end and data[at] == 0xE3 and data[at + 1] == data[at + 2] == 0x80:
            at += 3
        else:
            return False
    return True


def cut_lines(data: bytes, last: bool, line: int) -> Frame:
    """The lines that are not blank."""
    view, found = bytes_of(data), scratch(3, len(data) // 2 + 1)
    count, used, breaks = _lines(view, last, found)
    found = frozen(found[:, :count].copy())
    return Frame(Spans(view, found[0], found[1]), found[2] + np.int64(line), used, line + breaks)


@kernel
def _lines(data: np.ndarray, last: bool, found: np.ndarray) -> tuple[int, int, int]:
    """Fills `found` with each line's start, end and number."""
    count = at = line = 0
    while at < len(data):
        end = find_any(data, at, LF, CR, CR)
        if end == len(data) and not last:
            break
        found[0, count], found[1, count], found[2, count] = at, end, line
        count += not is_blank(data, at, end)
        at, line = after_break(data, end), line + 1
    return count, at, line


def cut_paragraphs(data: bytes, last: bool, line: int) -> Frame:
    """Runs of lines between blank ones."""
    frame = cut_lines(data, last, line)
    (_, starts, ends), lines = frame.records, frame.lines
    if not len(lines):
        return frame
    firsts = np.flatnonzero(np.diff(lines, prepend=-1) > 1)
    finals = np.append(firsts[1:], len(lines)) - 1
    used, next_line = frame.used, frame.next_line
    if not last and lines[-1] + 1 == next_line:
        used, next_line = int(starts[firsts[-1]]), int(lines[firsts[-1]])
        firsts, finals = firsts[:-1], finals[:-1]
    return Frame(make_spans(data, starts[firsts], ends[finals]), lines[firsts], used, next_line)


def cut_nothing(data: bytes, last: bool, line: int) -> Frame:
    """The whole input as one record, less the blank lines around it."""
    (view, starts, ends), lines, used, next_line, _ = cut_lines(data if last else b"", last, line)
    return Frame(Spans(view, starts[:1], ends[-1:]), lines[:1], used, next_line)
