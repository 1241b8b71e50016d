"""How often words occur near each other, counted in bounded memory by an external merge sort.

A pair of words becomes one scrambled number. Equal ranges of those numbers hold equally many pairs,
so sorted runs on disk can be merged a range at a time, and the result comes out well mixed.
"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock

import numpy as np

from pipeline import CorpusmillError, Workers, kernel
from trainers.batches.columns import EncodedColumn

CELL = np.dtype([("first", "i4"), ("second", "i4"), ("count", "f4")])
RUN_PAIRS = 1 << 22  # What one thread sorts or merges at a time.
_ENTRY = np.dtype([("key", "u8"), ("count", "f4")])
_WORD_BITS, _DISTANCE_BITS = 28, 8
_KEYS = 1 << 2 * _WORD_BITS
_SCRAMBLE = 0x9E3779B97F4A7D
_UNSCRAMBLE = pow(_SCRAMBLE, -1, _KEYS)
_RANGES = 4096


class Spill:
    """An array in a temporary file that has no name, and so does not outlive even a kill."""

    def __init__(self, dtype: np.dtype, folder: Path | None) -> None:
        self.size, self._dtype, self._lock = 0, dtype, Lock()
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115

    def append(self, items: np.ndarray) -> None:
        with self._lock:
            try:
                self._file.seek(self.size * self._dtype.itemsize)
                self._file.write(items.view(np.uint8).data)
                self._file.flush()
            except OSError as error:
                raise CorpusmillError(f"Cannot write word counts: {error.strerror}.") from None
            self.size += len(items)

    def read(self, ranges: list[tuple[int, int]]) -> np.ndarray:
        """These ranges, one after another."""
        width = self._dtype.itemsize
        data, filled = np.empty(width * sum(stop - start for start, stop in ranges), np.uint8), 0
        with self._lock:
            for start, stop in ranges:
                self._file.seek(start * width)
                filled += self._file.readinto(data[filled:][: (stop - start) * width].data)
        return data.view(self._dtype)

    def close(self) -> None:
        self._file.close()


def count_pairs(
    column: EncodedColumn, window: int, cells: Spill, folder: Path | None, workers: int | None
) -> None:
    """Fill `cells` with the upper triangle of the co-occurrence matrix.

    Two words of one record that are `d` apart count `1 / d`. Unknown words take up no room.
    """
    length = max(RUN_PAIRS // window, 1)
    edges = np.arange(_RANGES + 1, dtype=np.uint64) * np.uint64(_KEYS // _RANGES)
    with closing(Spill(_ENTRY, folder)) as runs, closing(Workers(workers)) as pool:
        starts = []  # For each run, where each range of keys starts in the file.
        for run in pool.map(
            lambda ids: _sorted_run(*ids, column, window), _texts(column, length, window)
        ):
            starts.append(runs.size + run["key"].searchsorted(edges))
            runs.append(run)
        step = max(_RANGES * RUN_PAIRS // 2 // max(runs.size, 1), 1)

        def merge(first: int) -> np.ndarray:
            return _merge(runs.read([(s[first], s[min(first + step, _RANGES)]) for s in starts]))

        for merged in pool.map(merge, range(0, _RANGES, step)):
            cells.append(merged)


def _texts(column: EncodedColumn, length: int, window: int) -> Iterator[tuple[np.ndarray, int]]:
    """Stretches of known words and end marks, each with the number that repeat the one before."""
    tail = np.empty(0, np.int32)
    for start in range(0, column.positions, length):
        ids = column.span([(start, min(start + length, column.positions))]).ids
        ids = np.concatenate([tail, ids[ids != column.special.unknown]])
        yield ids, len(tail)
        tail = ids[-window:]


def _sorted_run(ids: np.ndarray, repeated: int, column: EncodedColumn, window: int) -> np.ndarray:
    pairs = np.empty(len(ids) * window, np.uint64)
    pairs = pairs[: _list_pairs(ids, repeated, column.special.end, window, pairs)]
    pairs.sort()
    run = np.empty(len(pairs), _ENTRY)
    return run[: _add_up_pairs(pairs, run)]


def _merge(entries: np.ndarray) -> np.ndarray:
    cells = np.empty(len(entries), CELL)
    return cells[: _add_up_entries(entries, entries["key"].argsort(kind="stable"), cells)]


@kernel
def _list_pairs(ids: np.ndarray, start: int, end_mark: int, window: int, pairs: np.ndarray) -> int:
    """Write each pair as its key and then its distance, so that one plain sort orders them."""
    count = 0
    for at in range(start, len(ids)):
        for distance in range(1, min(window, at) + 1):
            word, other = np.int64(ids[at]), np.int64(ids[at - distance])
            if word == end_mark or other == end_mark:
                break
            key = np.uint64(min(word, other) << _WORD_BITS | max(word, other)) * np.uint64(
                _SCRAMBLE
            )
            pairs[count] = key << np.uint64(_DISTANCE_BITS) | np.uint64(distance)
            count += 1
    return count


@kernel
def _add_up_pairs(pairs: np.ndarray, run: np.ndarray) -> int:
    count, total, last = 0, 0.0, np.uint64(_KEYS)
    for pair in pairs:
        key = pair >> np.uint64(_DISTANCE_BITS)
        total = total * (key == last) + 1 / (pair % np.uint64(1 << _DISTANCE_BITS))
        count, last = count + (key != last), key
        run[count - 1].key, run[count - 1].count = key, total
    return count


@kernel
def _add_up_entries(entries: np.ndarray, order: np.ndarray, cells: np.ndarray) -> int:
    count, total, last = 0, 0.0, np.uint64(_KEYS)
    for index in order:
        key = entries[index].key
        total = total * (key == last) + entries[index].count
        count, last = count + (key != last), key
        pair = key * np.uint64(_UNSCRAMBLE) % np.uint64(_KEYS)
        cell = cells[count - 1]
        cell.first, cell.second = divmod(pair, np.uint64(1 << _WORD_BITS))
        cell.count = total * (2 if cell.first == cell.second else 1)  # Each saw the other.
    return count
