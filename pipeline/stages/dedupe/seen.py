"""An exact map from fingerprints to small values, in a few bytes of memory for each."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy import uint64

from pipeline import limits
from pipeline.kernels.intrinsics import prefetch
from pipeline.kernels.jit import kernel
from pipeline.stages.dedupe.bloom import FingerprintFilter
from pipeline.stages.dedupe.runs import Run, copy_value, has_key

_ERROR_RATE = 0.01
_SMALLEST_FILTER = 3000
_RUNS_TO_MERGE = 4
_LOOK_AHEAD = 8


class Seen:
    """A Bloom filter answers "new". Each "maybe" is settled by the recent entries in memory or
    the older ones on disk, so a false positive costs a look-up and never a record.

    An entry is a key and then a value, of `words` uint64 each. A value never starts with 0.
    """

    def __init__(self, scratch: Iterator[Path], words: int = 2, in_memory: int = 0) -> None:
        self._scratch, self._words = scratch, words
        self._bound = in_memory or limits.FINGERPRINTS_IN_MEMORY
        self._filter = FingerprintFilter(max(self._bound, _SMALLEST_FILTER), _ERROR_RATE)
        self._recent = np.empty((self._bound, 2 * words), uint64)
        self._slots = np.zeros(1, np.int32)
        self._count = 0
        #: Runs by how often their entries have been merged.
        self._levels: list[list[Run]] = []

    def admit(self, entries: np.ndarray) -> np.ndarray:
        """Add the new entries. Gives zeros for those, and for the rest the first one's value."""
        values = np.zeros((len(entries), self._words), uint64)
        for rows in self._making_room(len(entries)):
            maybe = rows.start + np.flatnonzero(self._filter.add_all(entries[rows]))
            values[maybe] = self._confirm(entries[maybe])
            self._count = _probe(
                self._slots, self._recent, self._count, entries[rows], values[rows], True
            )
        return values

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The value of each key, or zeros."""
        values = np.zeros((len(keys), self._words), uint64)
        maybe = np.flatnonzero(self._filter.has_all(keys))
        values[maybe] = self._confirm(keys[maybe])
        return values

    def _confirm(self, keys: np.ndarray) -> np.ndarray:
        values = np.zeros((len(keys), self._words), uint64)
        _probe(self._slots, self._recent, self._count, keys, values, False)
        open_rows = np.flatnonzero(values[:, 0] == 0)
        if len(open_rows) and self._levels:
            open_rows = open_rows[np.argsort(keys[open_rows, 0])]
            ordered, found = keys[open_rows], values[open_rows]
            for run in self._runs():
                run.find(ordered, found)
            values[open_rows] = found
        return values

    def _runs(self) -> list[Run]:
        return [run for level in self._levels for run in level]

    def _making_room(self, count: int) -> Iterator[slice]:
        """Slices of `count` entries, each of which fits when it is yielded."""
        done = 0
        while done < count:
            if self._count == self._bound:
                self._spill()
            step = min(count - done, self._bound - self._count)
            if 2 * (self._count + step) > len(self._slots):
                self._grow(min(8 * (self._count + step), self._bound))
            yield slice(done, done + step)
            done += step

    def _grow(self, room: int) -> None:
        self._slots = np.zeros(2 << (room - 1).bit_length(), np.int32)
        entries, values = self._recent[: self._count], np.zeros((self._count, self._words), uint64)
        _probe(self._slots, self._recent, 0, entries, values, True)

    def _spill(self) -> None:
        run = Run(next(self._scratch), self._recent.shape, [self._recent])
        self._slots[:] = self._count = 0
        for level in self._levels:
            level.append(run)
            if len(level) < _RUNS_TO_MERGE:
                break
            run = Run.merged(next(self._scratch), level)
            level.clear()
        else:
            self._levels.append([run])
        stored = sum(run.size for run in self._runs())
        if stored + self._bound > self._filter.capacity:
            del self._filter  # Two large filters should not be alive at once.
            self._filter = FingerprintFilter(3 * stored + self._bound, _ERROR_RATE)
            for run in self._runs():
                for block in run.blocks():
                    self._filter.add_all(block)


@kernel
def _probe(
    slots: np.ndarray,
    recent: np.ndarray,
    count: int,
    entries: np.ndarray,
    values: np.ndarray,
    insert: bool,
) -> int:
    """Look up in `recent` the entries that have no value yet; with `insert`, add those missing."""
    mask, final = uint64(len(slots) - 1), len(entries) - 1
    for row in range(len(entries)):
        prefetch(slots, entries[min(row + 2 * _LOOK_AHEAD, final), 0] & mask)
        soon = slots[entries[min(row + _LOOK_AHEAD, final), 0] & mask]
        prefetch(recent, max(soon - 1, 0) * recent.shape[1])
        slot = entries[row, 0] & mask
        while values[row, 0] == 0:
            at = slots[slot] - 1
            if at < 0:
                if insert:
                    for column in range(recent.shape[1]):
                        recent[count, column] = entries[row, column]
                    slots[slot] = count = count + 1
                break
            if has_key(recent, at, entries, row):
                copy_value(recent, at, values, row)
            slot = slot + uint64(1) & mask
    return count
