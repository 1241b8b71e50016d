"""Entries on disk, sorted by fingerprint. Only a window of a file is ever mapped."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy import uint64

from pipeline.kernels.jit import kernel

#: An entry is a fingerprint and then a value, two uint64 each. A value never starts with 0.
ENTRY_WIDTH = 4
_ENTRIES_PER_BUCKET = 32
_ENTRIES_PER_WINDOW = 1 << 18


def _parts(entries: int, per_part: int) -> int:
    """A power of two, so that a fingerprint's leading bits name its part."""
    return 1 << (entries // per_part).bit_length()


class Run:
    """One sorted file, with the start of each small bucket of fingerprints kept in memory."""

    def __init__(self, path: Path, size: int, blocks: Iterable[np.ndarray]) -> None:
        """`blocks` hold `size` entries, with each block's fingerprints below the next one's."""
        self.path, self.size = path, size
        self._buckets = max(_parts(size, 2 * _ENTRIES_PER_BUCKET), 2)
        self._shift = uint64(65 - self._buckets.bit_length())
        self._edges = np.zeros(self._buckets + 1, np.int64)
        with path.open("wb") as file:
            for block in blocks:
                ordered = block.take(np.argsort(block[:, 0]), axis=0)
                np.add.at(self._edges[1:], ordered[:, 0] >> self._shift, 1)
                file.write(ordered.data)
        np.cumsum(self._edges, out=self._edges)

    @classmethod
    def merged(cls, path: Path, runs: Sequence["Run"]) -> "Run":
        size = sum(run.size for run in runs)
        count = min(_parts(size, _ENTRIES_PER_WINDOW), *(run._buckets for run in runs))
        ranges = zip(*(run.blocks(count) for run in runs), strict=True)
        run = cls(path, size, map(np.concatenate, ranges))
        for old in runs:
            old.path.unlink()
        return run

    def blocks(self, count: int | None = None) -> Iterator[np.ndarray]:
        """All entries, in `count` equal ranges of fingerprints."""
        step = self._buckets // (count or _parts(self.size, _ENTRIES_PER_WINDOW))
        with self.path.open("rb") as file:
            for size in np.diff(self._edges[::step]):
                yield np.fromfile(file, uint64, size * ENTRY_WIDTH).reshape(-1, ENTRY_WIDTH)

    def find(self, keys: np.ndarray, values: np.ndarray) -> None:
        """Fill in the value of each key that is here. The keys are sorted."""
        buckets = (keys[:, 0] >> self._shift).astype(np.int64)
        starts, ends = self._edges[buckets], self._edges[buckets + 1]
        windows = np.flatnonzero(np.diff(starts // _ENTRIES_PER_WINDOW)) + 1
        with self.path.open("rb") as file:
            for first, last in zip([0, *windows], [*windows, len(keys)], strict=True):
                start, end = int(starts[first]), int(ends[last - 1])
                if end > start:
                    shape, rows = (end - start, ENTRY_WIDTH), slice(first, last)
                    window = np.memmap(file, uint64, "r", start * ENTRY_WIDTH * 8, shape)
                    _find(
                        window, starts[rows] - start, ends[rows] - start, keys[rows], values[rows]
                    )


@kernel
def _find(
    entries: np.ndarray, starts: np.ndarray, ends: np.ndarray, keys: np.ndarray, values: np.ndarray
) -> None:
    for row in range(len(keys)):
        if values[row, 0] == 0:
            for i in range(starts[row], ends[row]):
                if entries[i, 0] == keys[row, 0] and entries[i, 1] == keys[row, 1]:
                    values[row, 0], values[row, 1] = entries[i, 2], entries[i, 3]
                    break
