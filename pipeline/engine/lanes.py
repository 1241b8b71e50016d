"""The input as a cluster reads it: lanes of whole files, each read by one worker, part by part.

A worker keeps its place in a lane between tasks. That only saves time: any worker can give any
part, by reading the lane from its start.
"""

import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline import limits
from pipeline.engine import feeding
from pipeline.engine.chunk import Position
from pipeline.engine.feeding import Parcel
from pipeline.readers.source import Source

_MOST_FILES = 1000


class Lane(NamedTuple):
    run: str
    start: Position
    #: The source at which the next lane starts.
    stop: int


class Part(NamedTuple):
    chunks: list[list[Parcel]]
    has_more: bool


def lanes(run: str, sources: Sequence[Source], start: Position) -> Iterator[Lane]:
    size = 0
    for stop, source in enumerate(sources[start.source :], start.source + 1):
        size += source.size
        if size >= limits.SHARD_BYTES or stop in (start.source + _MOST_FILES, len(sources)):
            yield Lane(run, start, stop)
            start, size = Position(stop), 0


class _Cursor:
    def __init__(self, lane: Lane, sources: Sequence[Source]) -> None:
        self._lane, self._sources = lane, sources
        self._lock = threading.Lock()
        self._rewind()

    def take(self, number: int, threads: int) -> Part:
        with self._lock:
            if number < self._next and number not in self._passed:
                self._rewind()
            try:
                while self._next <= number:
                    self._passed[self._next] = self._read_part()
                    self._passed.pop(self._next - threads, None)
                    self._next += 1
            except BaseException:
                self._rewind()  # A reader that has failed must not pass for finished.
                raise
            return self._passed.pop(number)

    def _rewind(self) -> None:
        self._chunks = feeding.pack(self._sources[: self._lane.stop], self._lane.start)
        self._next = 0
        #: Parts read on the way to a later one, for the threads that came second to the lock.
        self._passed: dict[int, Part] = {}

    def _read_part(self) -> Part:
        chunks, size = [], 0
        for parcels in self._chunks:
            chunks.append(parcels)
            if (size := size + sum(parcel.piece.size for parcel in parcels)) >= limits.SHARD_BYTES:
                return Part(chunks, has_more=True)
        return Part(chunks, has_more=False)


_cursors: dict[Lane, _Cursor] = {}


def read_part(lane: Lane, sources: Sequence[Source], number: int, threads: int) -> Part:
    """A shard's worth of chunks. Up to `threads` neighbouring parts may be asked for at once."""
    return _cursors.setdefault(lane, _Cursor(lane, sources)).take(number, threads)


def forget(run: str) -> None:
    for lane in list(_cursors):
        if lane.run == run:
            _cursors.pop(lane, None)
