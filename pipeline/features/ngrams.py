"""A number for each n-gram: a word's is its id, and longer ones follow as they are first seen."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.kernels.intrinsics import prefetch
from pipeline.kernels.jit import kernel
from pipeline.kernels.spans import allocate, make_spans, spans_of
from pipeline.kernels.words import WordTable

_ID_BYTES = 4


class Ngrams:
    """The bytes of an n-gram's ids are a word to a `WordTable`.

    No id is negative, so none ends in a byte that the table keeps for filling and marking keys.
    """

    def __init__(self, words: int, shortest: int, longest: int) -> None:
        self._words, self._shortest, self._longest = words, shortest, longest
        self._table = WordTable()
        #: For each key: how many records had it, and the last of them.
        self._tallies = np.zeros((words, 2), np.int64)
        self._rows_seen = 0

    @property
    def records(self) -> np.ndarray:
        return self._tallies[: self._words + self._table.count, 0]

    def learn(self, ids: np.ndarray, offsets: np.ndarray) -> None:
        keys, offsets = self.keys(ids, offsets, add=True)
        if (size := self._words + self._table.count) > len(self._tallies):
            self._tallies = np.pad(self._tallies, ((0, 2 * size - len(self._tallies)), (0, 0)))
        _tally(keys, offsets, self._rows_seen, self._tallies)
        self._rows_seen += len(offsets) - 1

    def keys(
        self, ids: np.ndarray, offsets: np.ndarray, add: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The keys of each record's n-grams, or -1; and where each record's start."""
        ids = np.where(ids < self._words, ids, -1).astype(np.int32, copy=False)
        offsets = offsets.astype(np.int64)
        if self._longest == 1:
            return ids, offsets
        room = len(ids) * (self._longest - self._shortest + 1)
        starts, ends = allocate(room, np.int32), allocate(room, np.int32)
        _list_ngrams(ids, offsets, self._shortest, self._longest, starts, ends)
        starts, ends = starts[: offsets[-1]], ends[: offsets[-1]]
        keys, long = ids.take(starts), np.flatnonzero(ends - starts > 1)
        spans = make_spans(ids, starts.take(long) * _ID_BYTES, ends.take(long) * _ID_BYTES)
        found = self._table.add(spans) if add else self._table.find(spans)
        keys[long] = np.where(found < 0, -1, found + self._words)
        return keys, offsets

    def names(self, keys: np.ndarray, words: list[str], glue: str) -> pa.Array:
        stored = spans_of(self._table.words())
        ids = np.append(np.arange(self._words), stored.data.view(np.int32))
        offsets = np.append(np.arange(self._words + 1), self._words + stored.ends // _ID_BYTES)
        spelt = pa.array(words, pa.large_string()).take(ids)
        lists = pa.LargeListArray.from_arrays(offsets, spelt)
        return pc.binary_join(lists, pa.scalar(glue, pa.large_string())).take(keys)


@kernel
def _list_ngrams(
    ids: np.ndarray,
    offsets: np.ndarray,
    shortest: int,
    longest: int,
    starts: np.ndarray,
    ends: np.ndarray,
) -> None:
    """The ranges of the n-grams without an unknown word. `offsets` is moved to match."""
    count = first = 0
    for row in range(1, len(offsets)):
        for start in range(first, offsets[row]):
            for end in range(start + 1, min(start + longest, offsets[row]) + 1):
                if ids[end - 1] < 0:
                    break
                if end - start >= shortest:
                    starts[count], ends[count], count = start, end, count + 1
        first, offsets[row] = offsets[row], count


@kernel
def _tally(keys: np.ndarray, offsets: np.ndarray, rows_seen: int, tallies: np.ndarray) -> None:
    for row in range(1, len(offsets)):
        for i in range(offsets[row - 1], offsets[row]):
            prefetch(tallies, 2 * keys[min(i + 16, len(keys) - 1)])
            if keys[i] >= 0:
                tallies[keys[i], 0] += tallies[keys[i], 1] != rows_seen + row
                tallies[keys[i], 1] = rows_seen + row
