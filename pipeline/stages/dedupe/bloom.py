"""pybloom-live's filter, keyed by our fingerprints and probed a whole chunk at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy import uint64
from pybloom_live import BloomFilter

from pipeline.kernels.intrinsics import prefetch
from pipeline.kernels.jit import inline, kernel

_LOOK_AHEAD = 8


class FingerprintFilter(BloomFilter):
    """A key is two uint64 that are already a hash, so its bits follow by double hashing.

    Never pickle, copy or unite one: those bring back the library's own hash.
    """

    def _setup(self, *arguments: Any) -> None:
        super()._setup(*arguments)
        self.make_hashes = self._positions

    def _positions(self, key: Sequence[int]) -> Iterator[int]:
        for number in range(self.num_slices):
            yield (int(key[0]) + number * int(key[1])) % 2**64 % self.bits_per_slice

    def add_all(self, keys: np.ndarray) -> np.ndarray:
        """As `add` on the first two numbers of each row: whether it may have been there before."""
        maybe = np.empty(len(keys), np.bool_)
        bits = np.frombuffer(self.bitarray, np.uint8)
        _add_all(bits, self.num_slices, uint64(self.bits_per_slice), keys, maybe)
        self.count += len(keys) - int(maybe.sum())
        return maybe


@inline
def _position(keys: np.ndarray, row: int, number: int, slice_bits: uint64) -> uint64:
    within = (keys[row, 0] + uint64(number) * keys[row, 1]) % slice_bits
    return uint64(number) * slice_bits + within


@kernel
def _add_all(
    bits: np.ndarray, slices: int, slice_bits: uint64, keys: np.ndarray, maybe: np.ndarray
) -> None:
    for row in range(len(keys)):
        ahead = min(row + _LOOK_AHEAD, len(keys) - 1)
        found = True
        for number in range(slices):
            prefetch(bits, _position(keys, ahead, number, slice_bits) >> uint64(3))
            position = _position(keys, row, number, slice_bits)
            byte, bit = position >> uint64(3), np.uint8(1 << (position & uint64(7)))
            found &= bits[byte] & bit != 0
            bits[byte] |= bit
        maybe[row] = found
