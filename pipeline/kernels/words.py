"""A hash table from words to consecutive ids, filled and searched a whole column at a time."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy import uint64

from pipeline.kernels.fingerprints import murmur
from pipeline.kernels.intrinsics import load8, prefetch
from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.spans import (
    COPY_SLACK,
    Spans,
    allocate,
    copy_bytes,
    from_buffers,
    leading_bytes,
    spans_of,
)

# A slot is two uint64: a key of 12 bytes, and the word's id plus one. So most words are told apart
# without leaving the slot.
_INLINE_BYTES = 12
_ID_BITS, _LOW_HALF = uint64(32), uint64(0xFFFFFFFF)
_LAST_BYTE, _LONG = uint64(0xFF000000), uint64(0xFE000000)
_BLOCK = 256
_FILLERS = np.triu(np.full((_INLINE_BYTES + 1, 16), 0xFF, np.uint8)).view(uint64)


class WordArrays(NamedTuple):
    slots: np.ndarray
    offsets: np.ndarray
    data: np.ndarray


class WordTable:
    """Numbers words in the order in which it first sees them."""

    def __init__(self, capacity: int = 256) -> None:
        self.count = 0
        self.arrays = _empty_arrays(capacity, 12 * capacity)

    @classmethod
    def of(cls, words: pa.Array) -> "WordTable":
        table = cls(2 * len(words))
        table.add(spans_of(words))
        return table

    def add(self, words: Spans) -> np.ndarray:
        """The id of each word, new ones included."""
        ids = allocate(len(words.starts), np.int32)
        done, keys = 0, np.empty(3 * _BLOCK, uint64)
        while True:
            done, self.count = _add(self.arrays, self.count, words, done, ids, keys)
            if done == len(ids):
                return ids
            self._grow(int(words.ends[done] - words.starts[done]))

    def find(self, words: Spans) -> np.ndarray:
        """The id of each word, or -1."""
        ids = np.empty(len(words.starts), np.int32)
        _find(self.arrays, words, ids)
        return ids

    def words(self) -> pa.Array:
        return from_buffers(self.arrays.data, self.arrays.offsets[: self.count + 1])

    def _grow(self, next_size: int) -> None:
        words = self.words()
        self.count = 0
        self.arrays = _empty_arrays(2 * len(words), 2 * (words.nbytes + next_size))
        self.add(spans_of(words))


def _empty_arrays(capacity: int, size: int) -> WordArrays:
    capacity = 1 << max(capacity - 1, 1).bit_length()
    slots = allocate(4 * capacity, uint64)
    offsets = allocate(capacity + 1, np.int32)
    slots[:] = offsets[0] = 0
    return WordArrays(slots, offsets, allocate(size + COPY_SLACK, np.uint8))


@inline
def _key(table: WordArrays, data: np.ndarray, start: int, end: int) -> tuple:
    """A word's key in two parts, and the first slot to try.

    The key is a short word filled up with a byte that UTF-8 lacks, or a long one's start and hash.
    """
    size = end - start
    if (size <= _INLINE_BYTES) & (start + 16 <= len(data)):
        head, rest = load8(data, start), load8(data, start + 8)
    else:
        head, rest = leading_bytes(data, start, size), leading_bytes(data, start + 8, size - 8)
    if size > _INLINE_BYTES:
        rest = murmur(data, start, end, uint64(0), uint64(0))[0] >> uint64(40) | _LONG
    else:
        head |= _FILLERS[np.uintp(size), 0]
        rest = (rest | _FILLERS[np.uintp(size), 1]) & _LOW_HALF
    mixed = (head ^ head >> uint64(29) ^ rest << uint64(31)) * uint64(0x9E3779B97F4A7C15)
    return head, rest, mixed >> _ID_BITS & uint64(len(table.slots) - 2)


@inline
def _locate(table: WordArrays, key: tuple, data: np.ndarray, start: int, end: int) -> tuple:
    """The word's id or -1, and the slot that it has or would take."""
    head, rest, slot = key
    while True:
        stored = table.slots[slot + uint64(1)]
        word = np.int64(stored >> _ID_BITS) - 1
        alike = (table.slots[slot] ^ head) | (stored & _LOW_HALF ^ rest) == 0
        if alike and (rest & _LAST_BYTE != _LONG or _same(table, word, data, start, end)):
            return word, slot
        if word < 0:
            return word, slot
        slot = slot + uint64(2) & uint64(len(table.slots) - 1)


@inline
def _same(table: WordArrays, word: int, data: np.ndarray, start: int, end: int) -> bool:
    stored, size = table.offsets[word], end - start
    if table.offsets[word + 1] - stored != size:
        return False
    for step in range(8, size, 8):
        ours = leading_bytes(table.data, stored + step, size - step)
        if ours != leading_bytes(data, start + step, size - step):
            return False
    return True


@inline
def find_word(table: WordArrays, data: np.ndarray, start: int, end: int) -> int:
    """The id of `data[start:end]`, or -1."""
    return _locate(table, _key(table, data, start, end), data, start, end)[0]


@kernel
def _find(table: WordArrays, words: Spans, ids: np.ndarray) -> None:
    for i in range(len(ids)):
        ids[i] = find_word(table, words.data, np.int64(words.starts[i]), np.int64(words.ends[i]))


@kernel
def _add(
    table: WordArrays, count: int, words: Spans, first: int, ids: np.ndarray, keys: np.ndarray
) -> tuple[int, int]:
    """Add words from `first` on until the table is full. Gives how far it got, and the count.

    The keys of a block come first, so that its slots are in the cache when they are needed.
    """
    data, starts, ends = words
    for block in range(first, len(ids), _BLOCK):
        size = min(_BLOCK, len(ids) - block)
        for j in range(size):
            i = np.uintp(block + j)
            key = _key(table, data, np.int64(starts[i]), np.int64(ends[i]))
            keys[j], keys[_BLOCK + j], keys[2 * _BLOCK + j] = key
            prefetch(table.slots, key[2])
        for j in range(size):
            i, key = np.uintp(block + j), (keys[j], keys[_BLOCK + j], keys[2 * _BLOCK + j])
            start, end = np.int64(starts[i]), np.int64(ends[i])
            word, slot = _locate(table, key, data, start, end)
            if word < 0:
                used = table.offsets[count]
                has_room = used + end - start + COPY_SLACK <= len(table.data)
                if count + 1 == len(table.offsets) or not has_room:
                    return block + j, count
                word, count = count, count + 1
                table.offsets[count] = copy_bytes(data, start, end, table.data, used)
                table.slots[slot] = key[0]
                table.slots[slot + uint64(1)] = key[1] | uint64(count) << _ID_BITS
            ids[i] = word
    return len(ids), count
