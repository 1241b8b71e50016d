"""MinHash signatures, as rows of uint64. Corpora store them.

A row holds 4 bits from each of 256 minima, which estimate similarity to within 0.03 (one standard
deviation); then a 32-bit key for each band of minima, which finds candidates; then the place.
"""

from functools import cache

import numpy as np
import pyarrow as pa
from numpy import uint32, uint64

from pipeline.kernels.fingerprints import fingerprint, scramble
from pipeline.kernels.intrinsics import count_bits
from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.shingles import shingles

HASHES, BANDS = 256, 12
_SKETCH_WORDS = HASHES // 16
PLACE_AT = _SKETCH_WORDS + BANDS // 2
WIDTH = PLACE_AT + 2

_LOW_BITS = uint64(0x1111111111111111)
_FOUND_AT_THRESHOLD = 0.9


@cache
def _factors() -> np.ndarray:
    """An odd number for each of the hashes."""
    return fingerprint(pa.array(map(str, range(HASHES))))[:, 0].astype(uint32) | uint32(1)


def band_size(threshold: float) -> int:
    """The most minima in a band with which nine in ten pairs at the threshold share a band."""
    sizes = range(1, HASHES // BANDS + 1)
    return max(n for n in sizes if 1 - (1 - threshold**n) ** BANDS >= _FOUND_AT_THRESHOLD)


def sign(texts: pa.Array, contexts: np.ndarray, shingle: int, threshold: float) -> np.ndarray:
    """A row for each text, less its place. Texts whose `contexts` differ have nothing in common."""
    rows, minima = np.empty((len(texts), WIDTH), uint64), np.empty(HASHES, uint32)
    _sign(*shingles(texts, shingle), contexts, _factors(), band_size(threshold), minima, rows)
    return rows


def band_keys(rows: np.ndarray) -> np.ndarray:
    """For each row and band, a well-mixed number that equals no other band's."""
    keys = np.empty((len(rows), BANDS), uint64)
    _band_keys(rows.view(uint32), keys)
    return keys


@kernel
def _band_keys(halves: np.ndarray, keys: np.ndarray) -> None:
    for row in range(len(keys)):
        for band in range(BANDS):
            key = uint64(halves[row, 2 * _SKETCH_WORDS + band])
            keys[row, band] = scramble(key | uint64(band) << uint64(32))


@inline
def _permuted(factor: uint32, shingle: uint64) -> uint32:
    return uint32(factor * uint32(shingle) + uint32(shingle >> uint64(32)))


@kernel
def _sign(
    hashes: np.ndarray,
    offsets: np.ndarray,
    contexts: np.ndarray,
    factors: np.ndarray,
    band_size: int,
    minima: np.ndarray,
    rows: np.ndarray,
) -> None:
    for row in range(len(rows)):
        context, final = contexts[row], offsets[row + 1] - 1
        for k in range(HASHES):
            minima[k] = 0xFFFFFFFF
        for i in range(offsets[row], final + 1, 4):  # Four at once spare loads and stores.
            a, b = hashes[i] ^ context, hashes[min(i + 1, final)] ^ context
            c, d = hashes[min(i + 2, final)] ^ context, hashes[min(i + 3, final)] ^ context
            for k in range(HASHES):
                one = min(_permuted(factors[k], a), _permuted(factors[k], b))
                other = min(_permuted(factors[k], c), _permuted(factors[k], d))
                minima[k] = min(minima[k], min(one, other))
        for word in range(_SKETCH_WORDS):
            bits = uint64(0)
            for k in range(16):
                mixed = uint32(minima[16 * k + word] * uint32(0x9E3779B1))
                bits |= uint64(mixed >> uint32(28)) << uint64(4 * k)
            rows[row, word] = bits
        for pair in range(BANDS // 2):
            low, high = (_band(minima, 2 * pair, band_size), _band(minima, 2 * pair + 1, band_size))
            rows[row, _SKETCH_WORDS + pair] = low | high << uint64(32)


@inline
def _band(minima: np.ndarray, band: int, size: int) -> uint64:
    key = uint64(0)
    for k in range(band * size, (band + 1) * size):
        key = (key + uint64(minima[k])) * uint64(0x9E3779B97F4A7C15)
    return key >> uint64(32)


@inline
def similarity(rows: np.ndarray, row: int, other: int) -> float:
    """The estimate of two texts' Jaccard similarity. Unequal minima agree one time in 16."""
    unequal = 0
    for word in range(_SKETCH_WORDS):
        bits = rows[row, word] ^ rows[other, word]
        bits |= bits >> uint64(2)
        unequal += count_bits((bits | bits >> uint64(1)) & _LOW_BITS)
    return 1 - unequal / (HASHES * 15 / 16)
