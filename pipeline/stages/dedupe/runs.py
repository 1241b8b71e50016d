"""Entries on disk, sorted by fingerprint. Only a window of a file is ever mapped."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy import uint64

from pipeline.kernels.intrinsics import prefetch
from pipeline.kernels.jit import inline, kernel

_ENTRIES_PER_BUCKET = 32
_ENTRIES_PER_WINDOW = 1 << 18


def _parts(entries: int, per_part: int) -> int:
    """A power of two, so that a fingerprint's leading bits name its part."""
    return 1 << (entries // per_part).bit_length()


class Run:
    """One sorted file, with the start of each small bucket of fingerprints kept in memory."""

    def __init__(self, path: Path, shape: tuple[int, ...], blocks: Iterable[np.ndarray]) -> None:
        """`blocks` make up `shape`, with each block's fingerprints below the next one's."""
        self.path, (self.size, self._width) = path, shape
        self._buckets = max(_parts(self.size, 2 * _ENTRIES_PER_BUCKET), 2)
        self._shift = uint64(65 - self._buckets.bit_length())
        self._edges = np.zeros(self._buckets + 1, np.int64)
        with path.open("wb") as file:
            for block in blocks:
                ordered = np.empty_like(block)
                _into_buckets(block, self._shift, self._edges[1:], ordered)
                file.write(ordered.data)
        np.cumsum(self._edges, out=self._edges)

    @classmethod
    def merged(cls, path: Path, runs: Sequence["Run"]) -> "Run":
        size = sum(run.size for run in runs)
        count = min(_parts(size, _ENTRIES_PER_WINDOW), *(run._buckets for run in runs))
        ranges = zip(*(run.blocks(count) for run in runs), strict=True)
        run = cls(path, (size, runs[0]._width), map(np.concatenate, ranges))
        for old in runs:
            old.path.unlink()
        return run

    def blocks(self, count: int | None = None) -> Iterator[np.ndarray]:
        """All entries, in `count` equal ranges of fingerprints."""
        step = self._buckets // (count or _parts(self.size, _ENTRIES_PER_WINDOW))
        with self.path.open("rb") as file:
            for size in np.diff(self._edges[::step]):
                yield np.fromfile(file, uint64, size * self._width).reshape(-1, self._width)

    def find(self, keys: np.ndarray, values: np.ndarray) -> None:
        """Fill in the value of each key that is here. The keys are sorted."""
        buckets = (keys[:, 0] >> self._shift).astype(np.int64)
        starts, ends = self._edges[buckets], self._edges[buckets + 1]
        windows = np.flatnonzero(np.diff(starts // _ENTRIES_PER_WINDOW)) + 1
        with self.path.open("rb") as file:
            for first, last in zip([0, *windows], [*windows, len(keys)], strict=True):
                start, end = int(starts[first]), int(ends[last - 1])
                if end > start:
                    shape, rows = (end - start, self._width), slice(first, last)
                    window = np.memmap(file, uint64, "r", start * self._width * 8, shape)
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
                if has_key(entries, i, keys, row):
                    copy_value(entries, i, values, row)
                    break


@inline
def has_key(entries: np.ndarray, at: int, keys: np.ndarray, row: int) -> bool:
    final = entries.shape[1] // 2 - 1
    return entries[at, 0] == keys[row, 0] and entries[at, final] == keys[row, final]


@inline
def copy_value(entries: np.ndarray, at: int, values: np.ndarray, row: int) -> None:
    for word in range(values.shape[1]):
        values[row, word] = entries[at, values.shape[1] + word]


@kernel(allocates=True)
def _into_buckets(block: np.ndarray, shift: uint64, sizes: np.ndarray, out: np.ndarray) -> None:
    """A counting sort by bucket, which also notes the buckets' sizes."""
    low, high = np.int64(len(sizes)), np.int64(-1)
    for key in block[:, 0]:
        bucket = np.int64(key >> shift)
        sizes[bucket] += 1
        low, high = min(low, bucket), max(high, bucket)
    ends = np.cumsum(sizes[low : high + 1])
    for row in range(len(block)):
        soon = np.int64(block[min(row + 16, len(block) - 1), 0] >> shift) - low
        prefetch(out, (ends[soon] - 1) * out.shape[1])
        bucket = np.int64(block[row, 0] >> shift) - low
        ends[bucket] -= 1
        for word in range(block.shape[1]):
            out[ends[bucket], word] = block[row, word]
