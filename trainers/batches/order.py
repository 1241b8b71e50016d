"""The one ordering behind every batch shape.

Items are rows or fixed spans of tokens. An epoch permutes small blocks of neighbouring items
across the whole corpus, cuts that sequence into groups of whole batches, and shuffles the items of
each group. A group is all that a reader holds in memory, and any group can be computed on its own.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xxhash

from pipeline import inline, kernel

# Enough tokens to repay the cost of finding a block, and few enough that a group mixes many.
BLOCK_TOKENS = 8192


class Group(NamedTuple):
    ranges: list[tuple[int, int]]  # The items to load, one range after another.
    shuffled: np.ndarray  # Positions among the loaded items, in the order to serve them.


@dataclass(frozen=True)
class Order:
    items: int
    batch_size: int
    block_items: int
    group_blocks: int
    seed: int
    shuffle: bool

    @property
    def batches(self) -> int:
        return -(-self.items // self.batch_size)

    @property
    def group_batches(self) -> int:
        return -(-self.block_items * self.group_blocks // self.batch_size)

    @property
    def groups(self) -> int:
        return -(-self.batches // self.group_batches)

    def group(self, epoch: int, number: int) -> Group:
        start = number * self.group_batches * self.batch_size
        stop = min(start + self.group_batches * self.batch_size, self.items)
        positions = np.arange(stop - start)
        if not self.shuffle:
            return Group([(start, stop)], positions)
        shuffle(positions, derive_key(self.seed, "items", epoch, number))
        if self.groups == 1:
            return Group([(start, stop)], positions)
        return Group(self._permuted_ranges(epoch, start, stop), positions)

    def batches_of(self, group: Group, number: int) -> dict[int, np.ndarray]:
        """The positions in each batch of group `number`, by the batch's number in the epoch."""
        size = self.batch_size
        batches = (group.shuffled[at : at + size] for at in range(0, len(group.shuffled), size))
        return dict(enumerate(batches, number * self.group_batches))

    def _permuted_ranges(self, epoch: int, start: int, stop: int) -> list[tuple[int, int]]:
        size, key = self.block_items, derive_key(self.seed, "blocks", epoch)
        # The short last block stays last. Rotating the corpus puts other items in it each epoch.
        whole_blocks, rotation = self.items // size, key % self.items
        ranges = []
        for slot in range(start // size, -(-stop // size)):
            block = _permute(slot, whole_blocks, key) if slot < whole_blocks else slot
            low, high = max(start, slot * size), min(stop, (slot + 1) * size)
            first = (low + (block - slot) * size + rotation) % self.items
            last = first + high - low
            ranges.append((first, min(last, self.items)))
            if last > self.items:
                ranges.append((0, last - self.items))
        return ranges


def derive_key(seed: int, purpose: str, *numbers: int) -> int:
    """A key for `draw` that is unrelated to the key of any other arguments."""
    name = " ".join(map(str, (seed, purpose, *numbers)))
    return xxhash.xxh3_64_intdigest(name.encode()) >> 1


@inline
def draw(key: int, position: int) -> np.uint64:
    """The 64 random bits at `position` of the SplitMix64 sequence that starts from `key`."""
    bits = np.uint64(key) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def below(bits: np.uint64, limit: int) -> np.int64:
    """A number in `range(limit)`, from the upper half of random bits."""
    return np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@kernel
def shuffle(items: np.ndarray, key: int) -> None:
    """Fisher-Yates on our own draws, as NumPy does not promise the same ones in every release."""
    for last in range(len(items) - 1, 0, -1):
        other = below(draw(key, last), last + 1)
        items[last], items[other] = items[other], items[last]


@kernel
def _permute(index: int, count: int, key: int) -> int:
    """Item `index` of a permutation of `range(count)` that is never stored.

    A Feistel network permutes the next power of four, and is repeated until it lands in range.
    """
    half = 1
    while 1 << 2 * half < count:
        half += 1
    while True:
        left, right = index >> half, index & ((1 << half) - 1)
        for turn in range(8):
            left, right = right, left ^ below(draw(key, right * 8 + turn), 1 << half)
        index = left << half | right
        if index < count:
            return index
