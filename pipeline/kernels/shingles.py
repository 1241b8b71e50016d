"""Hashes of overlapping runs of units: Han and emoji by character, other scripts by word.

Spaces, punctuation, width and the case of ASCII letters make no difference. Corpora store
signatures that are made of these hashes.
"""

from functools import cache

import numpy as np
import pyarrow as pa
from numpy import uint64

from pipeline.kernels.ascii import FULL_WIDTH_SHIFT
from pipeline.kernels.fingerprints import murmur, scramble
from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.spans import Spans, allocate, char_at, spans_of
from pipeline.kernels.tables import character_table

_IGNORED, _IN_WORD, _ALONE = range(3)
_BASE = uint64(0x9E3779B97F4A7C15)


@cache
def _roles() -> np.ndarray:
    unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    return character_table(
        "shingles", {r"[\p{L}\p{N}\p{M}]": _IN_WORD, rf"[{unspaced}\p{{So}}]": _ALONE}
    )


def shingles(
    texts: pa.Array, size: int, character_weight: int = 1, word_weight: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The hash of the shortest run from each unit on that weighs `size`; and each text's offset
    among them. A text that weighs less has one hash, of all of it."""
    spans = spans_of(texts)
    sizes = spans.ends - spans.starts
    hashes = allocate(sizes.sum() + len(texts), uint64)
    offsets = np.empty(len(texts) + 1, np.int64)
    weights = np.empty(sizes.max(initial=0), np.int32)
    powers = np.cumprod(np.append(uint64(1), np.full(size, _BASE)))
    _shingles(spans, _roles(), character_weight, word_weight, powers, weights, hashes, offsets)
    return hashes[: offsets[-1]], offsets


@kernel
def _shingles(
    texts: Spans,
    roles: np.ndarray,
    character_weight: int,
    word_weight: int,
    powers: np.ndarray,
    weights: np.ndarray,
    hashes: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """A polynomial rolls over the units' hashes. A run's hash takes its first unit's place."""
    offsets[0] = total = 0
    for row in range(len(texts.starts)):
        start, end = np.int64(texts.starts[row]), np.int64(texts.ends[row])
        units = hashes[total:]
        count = _units(texts.data, start, end, roles, character_weight, word_weight, units, weights)
        rolling, weight, first = uint64(0), 0, 0
        for last in range(count):
            rolling, weight = rolling * _BASE + units[last], weight + weights[last]
            while weight >= len(powers) - 1:
                leaving, units[uint64(first)] = units[uint64(first)], scramble(rolling)
                rolling -= leaving * powers[uint64(last - first)]
                weight, first = weight - weights[uint64(first)], first + 1
        if count == 0:
            rolling = murmur(texts.data, start, end, uint64(0), uint64(0))[0]
        if first == 0:
            units[0], first = scramble(rolling), 1
        offsets[row + 1] = total = total + first


@inline
def _units(
    data: np.ndarray,
    at: int,
    end: int,
    roles: np.ndarray,
    character_weight: int,
    word_weight: int,
    units: np.ndarray,
    weights: np.ndarray,
) -> int:
    count, word, before = 0, uint64(0), _IGNORED
    while at < end:
        point, at = char_at(data, at)
        role = roles[uint64(point)]
        point -= FULL_WIDTH_SHIFT * (uint64(point - 0xFF01) < uint64(94))
        point |= 32 * (point < 128)
        goes_on = (role == _IN_WORD) & (before == _IN_WORD)
        word = ((word if goes_on else uint64(0)) ^ uint64(point)) * uint64(0xFF51AFD7ED558CCD)
        word ^= word >> uint64(32)
        count -= goes_on
        units[uint64(count)] = word
        weights[uint64(count)] = word_weight if role == _IN_WORD else character_weight
        count, before = count + (role != _IGNORED), role
    return count
