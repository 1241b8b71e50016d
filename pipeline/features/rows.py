"""The rows of a sparse matrix, as SciPy stores them."""

from typing import Any

import numpy as np

from pipeline.errors import SettingError
from pipeline.kernels.jit import kernel
from pipeline.kernels.spans import allocate


def count_rows(
    keys: np.ndarray, offsets: np.ndarray, feature_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each record's distinct features, their counts, and where each record's start."""
    features = feature_of.take(keys)
    counts, starts = allocate(len(keys), np.float64), np.empty(len(offsets), np.int32)
    slots = np.empty(8 * int(np.diff(offsets).max(initial=0)) + 8, np.int32)
    _count_rows(features, offsets, slots, counts, starts)
    return features[: starts[-1]], counts[: starts[-1]], starts


@kernel
def _count_rows(
    features: np.ndarray,
    offsets: np.ndarray,
    slots: np.ndarray,
    counts: np.ndarray,
    starts: np.ndarray,
) -> None:
    """Compacts `features` in place, with a hash table that is as small as the record."""
    starts[0] = total = 0
    for row in range(len(offsets) - 1):
        size = 4
        while size < 4 * (offsets[row + 1] - offsets[row]):
            size *= 2
        for slot in range(size):
            slots[slot] = -1
        for i in range(offsets[row], offsets[row + 1]):
            feature = features[i]
            if feature >= 0:
                slot = feature * 0x9E3779B1 >> 20 & size - 1
                while slots[slot] >= 0 and features[slots[slot]] != feature:
                    slot = slot + 1 & size - 1
                if slots[slot] < 0:
                    slots[slot], features[total], counts[total] = total, feature, 0
                    total += 1
                counts[slots[slot]] += 1
        starts[row + 1] = total


@kernel
def weigh_rows(
    features: np.ndarray, counts: np.ndarray, starts: np.ndarray, idf: np.ndarray
) -> None:
    """Turn counts into TF-IDF rows of unit length."""
    for row in range(len(starts) - 1):
        squares = 0.0
        for i in range(starts[row], starts[row + 1]):
            counts[i] *= idf[features[i]]
            squares += counts[i] ** 2
        scale = 1 / np.sqrt(squares)
        for i in range(starts[row], starts[row + 1]):
            counts[i] *= scale


def largest(rows: Any, top: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each row's `top` largest values are stored, and each row's offset among those."""
    if top < 1:
        raise SettingError(f"top must be 1 or more, not {top}.")
    offsets = np.append(0, np.cumsum(np.minimum(np.diff(rows.indptr), top)))
    places = np.empty(offsets[-1], np.int64)
    _largest(rows.data, rows.indptr, offsets, places)
    return places, offsets


@kernel
def _largest(values: np.ndarray, starts: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    """By insertion. Of equal values, the one that came first in the text wins."""
    for row in range(len(starts) - 1):
        for i in range(starts[row], starts[row + 1]):
            at = min(offsets[row] + i - starts[row], offsets[row + 1])
            while at > offsets[row] and values[out[at - 1]] < values[i]:
                if at < offsets[row + 1]:
                    out[at] = out[at - 1]
                at -= 1
            if at < offsets[row + 1]:
                out[at] = i
