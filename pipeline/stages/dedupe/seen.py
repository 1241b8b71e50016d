"""An exact map from fingerprints to small values, in a few bytes of memory for each."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy import uint64

from pipeline import limits
from pipeline.kernels.intrinsics import prefetch
from pipeline.kernels.jit import kernel
from pipeline.stages.dedupe.bloom import FingerprintFilter
from pipeline.stages.dedupe.runs import ENTRY_WIDTH, Run

_ERROR_RATE = 0.01
_RUNS_TO_MERGE = 4
_LOOK_AHEAD = 8


class Seen:
    """A Bloom filter answers "new". Each "maybe" is settled by the recent entries in memory or
    the older ones on disk, so a false positive costs a look-up and never a record."""

    def __init__(self, scratch: Iterator[Path]) -> None:
        self._scratch = scratch
        self._bound = limits.FINGERPRINTS_IN_MEMORY
        self._filter = FingerprintFilter(self._bound, _ERROR_RATE)
        self._recent = np.empty((self._bound, ENTRY_WIDTH), uint64)
        self._slots = np.zeros(2 << (self._bound - 1).bit_length(), np.int32)
        self._count = 0
        #: Runs by how often their entries have been merged.
        self._levels: list[list[Run]] = []

    def admit(self, entries: np.ndarray) -> np.ndarray:
        """Add the new entries. Gives zeros for those, and for the rest the first one's value."""
        values = np.zeros((len(entries), 2), uint64)
        for rows in self._making_room(len(entries)):
            maybe = rows.start + np.flatnonzero(self._filter.add_all(entries[rows]))
            values[maybe] = self.find(entries[maybe])
            self._count = _probe(
                self._slots, self._recent, self._count, entries[rows], values[rows], True
            )
        return values

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The value of each key, or zeros."""
        values = np.zeros((len(keys), 2), uint64)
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
            yield slice(done, done + step)
            done += step

    def _spill(self) -> None:
        run = Run(next(self._scratch), self._count, [self._recent])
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
            self._filter = FingerprintFilter(3 * stored, _ERROR_RATE)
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
    mask = uint64(len(slots) - 1)
    for row in range(len(entries)):
        prefetch(slots, entries[min(row + _LOOK_AHEAD, len(entries) - 1), 1] & mask)
        slot = entries[row, 1] & mask
        while values[row, 0] == 0:
            at = slots[slot] - 1
            if at < 0:
                if insert:
                    for column in range(ENTRY_WIDTH):
                        recent[count, column] = entries[row, column]
                    slots[slot] = count = count + 1
                break
            if recent[at, 0] == entries[row, 0] and recent[at, 1] == entries[row, 1]:
                values[row, 0], values[row, 1] = recent[at, 2], recent[at, 3]
            slot = slot + uint64(1) & mask
    return count
