"""pybloom-live's filter, keyed by our fingerprints and probed a whole chunk at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy import uint64
from pybloom_live import BloomFilter

from pipeline.kernels.intrinsics import prefetch
from pipeline.kernels.jit import inline, kernel

_LOOK_AHEAD = 16
_BLOCK_BITS, _POSITION_BITS = 512, 9
_MIXER = 0x9E3779B97F4A7C15


class FingerprintFilter(BloomFilter):
    """A key starts with a uint64 that is already a hash. It picks one cache line of the library's
    bit array, and a bit for each of the library's slices within that line.

    Never pickle, copy or unite one: those bring back the library's own hash.
    """

    def __init__(self, capacity: int, error_rate: float) -> None:
        super().__init__(capacity, error_rate)
        if self.num_bits < _BLOCK_BITS or self.num_slices * _POSITION_BITS > 64:
            raise ValueError("The filter needs a whole block, and at most seven slices.")

    def _setup(self, *arguments: Any) -> None:
        super()._setup(*arguments)
        self._blocks = self.num_bits // _BLOCK_BITS
        self.make_hashes = self._positions

    def _positions(self, key: Sequence[int]) -> Iterator[int]:
        """The library adds each slice's start, so that is taken off."""
        block, mixed = (int(key[0]) >> 32) * self._blocks >> 32, int(key[0]) * _MIXER % 2**64
        for number in range(self.num_slices):
            within = mixed >> 64 - _POSITION_BITS * (number + 1) & _BLOCK_BITS - 1
            yield block * _BLOCK_BITS + within - number * self.bits_per_slice

    def add_all(self, keys: np.ndarray) -> np.ndarray:
        """As `add` on each row: whether it may have been there before."""
        maybe = self._probe(keys, True)
        self.count += len(keys) - int(maybe.sum())
        return maybe

    def has_all(self, keys: np.ndarray) -> np.ndarray:
        """As `in` on each row."""
        return self._probe(keys, False)

    def _probe(self, keys: np.ndarray, add: bool) -> np.ndarray:
        maybe, bits = np.empty(len(keys), np.bool_), np.frombuffer(self.bitarray, np.uint8)
        _probe(bits, self.num_slices, uint64(self._blocks), keys[:, 0].copy(), add, maybe)
        return maybe


@inline
def _first_byte(key: uint64, blocks: uint64) -> uint64:
    return ((key >> uint64(32)) * blocks >> uint64(32)) * uint64(_BLOCK_BITS // 8)


@kernel
def _probe(
    bits: np.ndarray, slices: int, blocks: uint64, keys: np.ndarray, add: bool, maybe: np.ndarray
) -> None:
    for row in range(len(keys)):
        ahead = _first_byte(keys[min(row + _LOOK_AHEAD, len(keys) - 1)], blocks)
        prefetch(bits, ahead)
        prefetch(bits, ahead + uint64(_BLOCK_BITS // 8 - 1))  # The array may not be aligned.
        first, mixed, found = _first_byte(keys[row], blocks), keys[row] * uint64(_MIXER), True
        for _ in range(slices):
            within, mixed = mixed >> uint64(64 - _POSITION_BITS), mixed << uint64(_POSITION_BITS)
            byte, bit = first + (within >> uint64(3)), np.uint8(1 << (within & uint64(7)))
            found &= bits[byte] & bit != 0
            if add:
                bits[byte] |= bit
        maybe[row] = found
