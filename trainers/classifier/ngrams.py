"""Each record's distinct n-grams of words and of characters, as hashes.

Stored models depend on the hash.
"""

from typing import NamedTuple

import numpy as np

from pipeline import inline, kernel, prefetch
from trainers.batches.order import draw


class Ids(NamedTuple):
    """Record `i` is `ids[starts[i]:stops[i]]`. An unknown word or character is -1."""

    ids: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def of(cls, ids: np.ndarray, offsets: np.ndarray) -> "Ids":
        return cls(ids.astype(np.int32, copy=False), offsets[:-1], offsets[1:])

    @classmethod
    def none(cls, records: int) -> "Ids":
        return cls.of(np.empty(0), np.zeros(records + 1, np.int64))


class Bags(NamedTuple):
    """What `nn.EmbeddingBag` takes with `include_last_offset`."""

    ids: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray


def hash_ngrams(
    words: Ids, characters: Ids, longest: tuple[int, int], buckets: int
) -> tuple[np.ndarray, np.ndarray]:
    """Numbers below `buckets`, a power of two, and each record's offset among them."""
    sizes = longest[0] * (words.stops - words.starts)
    sizes += longest[1] * (characters.stops - characters.starts)
    hashes, offsets = np.empty(sizes.sum() + 1, np.int32), np.empty(len(sizes) + 1, np.int64)
    seen = np.empty(8 * int(sizes.max(initial=0)) + 8, np.int32)
    _hash_ngrams(words, characters, longest, sizes, buckets - 1, seen, hashes, offsets)
    return hashes[: offsets[-1]], offsets


@kernel
def _hash_ngrams(
    words: Ids,
    characters: Ids,
    longest: tuple[int, int],
    sizes: np.ndarray,
    mask: int,
    seen: np.ndarray,
    hashes: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """`seen` is a hash set, of which each record uses as little as it can."""
    offsets[0] = count = 0
    for record in range(len(sizes)):
        room = 4
        while room < 4 * sizes[record]:
            room *= 2
        for slot in range(room):
            seen[slot] = -1
        for kind, (ids, starts, stops) in enumerate((words, characters)):
            for first in range(starts[record], stops[record]):
                bits = np.uint64(kind)
                for last in range(first, min(first + longest[kind], stops[record])):
                    if ids[last] < 0:
                        break
                    bits = draw(bits, ids[last] + 1)
                    hashes[count] = bucket = np.int32(bits & np.uint64(mask))
                    count += _is_new(seen, room - 1, bucket)
        offsets[record + 1] = count


@inline
def _is_new(seen: np.ndarray, mask: int, bucket: int) -> bool:
    slot = bucket & mask
    while seen[slot] >= 0 and seen[slot] != bucket:
        slot = slot + 1 & mask
    is_new, seen[slot] = seen[slot] < 0, bucket
    return is_new


@kernel
def count_hashes(hashes: np.ndarray, counts: np.ndarray) -> None:
    for at in range(len(hashes)):
        prefetch(counts, hashes[min(at + 32, len(hashes) - 1)])
        counts[hashes[at]] += 1


def weigh(rows: np.ndarray, offsets: np.ndarray, scales: np.ndarray, dense: np.ndarray) -> Bags:
    """Each record's known `rows`, weighted by `scales` to unit length; then its `dense` values,
    whose rows follow all of those."""
    size = len(rows) + dense.size + 1
    bags = Bags(np.empty(size, np.int32), np.empty_like(offsets), np.empty(size, np.float32))
    _weigh(rows, offsets, scales, dense, bags)
    return Bags(bags.ids[: bags.offsets[-1]], bags.offsets, bags.weights[: bags.offsets[-1]])


@kernel
def _weigh(
    rows: np.ndarray, offsets: np.ndarray, scales: np.ndarray, dense: np.ndarray, bags: Bags
) -> None:
    bags.offsets[0] = count = 0
    for record in range(len(dense)):
        for at in range(offsets[record], offsets[record + 1]):
            bags.ids[count] = rows[at]
            count += rows[at] >= 0
        squares = np.float32(0)
        for at in range(bags.offsets[record], count):
            bags.weights[at] = scales[np.uint32(bags.ids[at])]
            squares += bags.weights[at] ** 2
        for at in range(bags.offsets[record], count):
            bags.weights[at] /= np.sqrt(squares)
        for column in range(dense.shape[1]):
            bags.ids[count], bags.weights[count] = len(scales) + column, dense[record, column]
            count += 1
        bags.offsets[record + 1] = count
