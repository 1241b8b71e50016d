"""Near-duplicates, by MinHash."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import uint64

from pipeline import limits
from pipeline.errors import SettingError
from pipeline.kernels.jit import inline, kernel
from pipeline.stages.base import OrderedStage, Verdict, first_reason
from pipeline.stages.dedupe import context_prints
from pipeline.stages.dedupe.seen import Seen
from pipeline.stages.near.shelf import Shelf
from pipeline.stages.near.signatures import BANDS, PLACE_AT, WIDTH, band_keys, sign, similarity


class _Decision(NamedTuple):
    near: np.ndarray
    originals: np.ndarray
    scores: np.ndarray


@dataclass
class NearDedupe(OrderedStage):
    """Drops a record whose shingles are `threshold` alike (Jaccard) to those of one that it kept.

    A shingle is `shingle` Han characters or words. Records with different labels or targets stay.
    """

    threshold: float = 0.8
    shingle: int = 5

    def __post_init__(self) -> None:
        if not 0.5 <= self.threshold <= 1 or not 1 <= self.shingle <= 100:
            raise SettingError("NearDedupe takes a threshold from 0.5 to 1, a shingle up to 100.")

    def keys(self, batch: pa.RecordBatch) -> np.ndarray:
        return sign(batch["text"], context_prints(batch)[:, 0].copy(), self.shingle, self.threshold)

    def settle(self, batch: pa.RecordBatch, decision: _Decision) -> Verdict:
        shown = pa.array(decision.scores.round(2)).cast(pa.string())
        details = pc.binary_join_element_wise("similarity", shown, " ")
        return Verdict(
            batch, first_reason(near_duplicate=decision.near), decision.originals, details
        )

    def memory(self, scratch: Iterator[Path]) -> "_Memory":
        return _Memory(self.threshold, scratch)


class _Memory:
    """A band key leads only to the first record that had it, so a record meets at most `BANDS`
    candidates however many are alike."""

    def __init__(self, threshold: float, scratch: Iterator[Path]) -> None:
        self._threshold = threshold
        self._owners = Seen(scratch, words=1, in_memory=8 * limits.FINGERPRINTS_IN_MEMORY)
        self._kept = Shelf(WIDTH, limits.FINGERPRINTS_IN_MEMORY // 2, scratch)

    def decide(self, keys: np.ndarray, places: np.ndarray) -> tuple[_Decision, np.ndarray]:
        rows = np.column_stack([keys[:, :PLACE_AT], places])
        bands = band_keys(rows)
        owners = self._owners.find(bands.reshape(-1, 1)).reshape(bands.shape).view(np.int64)
        known = owners > 0
        earlier, numbers = np.unique(owners[known], return_inverse=True)
        owners[known] = len(rows) + numbers + 1
        table = np.concatenate([rows, self._kept.take(earlier - 1)])
        slots = np.zeros(2 << bands.size.bit_length(), np.int32)
        matches, scores = np.empty(len(rows), np.int64), np.empty(len(rows))
        _match(table, bands.ravel(), owners, self._threshold, slots, matches, scores)

        near = matches >= 0
        self._keep(journal := rows[~near], bands[~near])
        return _Decision(near, table[matches[near], PLACE_AT:], scores[near]), journal

    def restore(self, journal: np.ndarray) -> None:
        self._keep(journal, band_keys(journal))

    def _keep(self, rows: np.ndarray, bands: np.ndarray) -> None:
        numbers = np.arange(len(rows), dtype=uint64) + uint64(self._kept.count + 1)
        self._owners.admit(np.column_stack([bands.ravel(), numbers.repeat(BANDS)]))
        self._kept.extend(rows)


@kernel
def _match(
    table: np.ndarray,
    keys: np.ndarray,
    owners: np.ndarray,
    threshold: float,
    slots: np.ndarray,
    matches: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Each row's likest candidate in `table` that reaches the threshold, or -1.

    `owners` holds the candidates from earlier chunks, plus one. `slots` becomes a hash table of
    the band keys of the rows that stay, for the candidates within this chunk.
    """
    for row in range(len(owners)):
        best, score = -1, 0.0
        for band in range(BANDS):
            candidate = owners[row, band] - 1
            if candidate < 0:
                candidate = (slots[_slot(slots, keys, keys[row * BANDS + band])] - 1) // BANDS
            if candidate >= 0:
                alike = similarity(table, row, candidate)
                if alike >= threshold and alike > score:
                    best, score = candidate, alike
        matches[row], scores[row] = best, score
        for band in range(BANDS if best < 0 else 0):
            slot = _slot(slots, keys, keys[row * BANDS + band])
            slots[slot] = slots[slot] or row * BANDS + band + 1


@inline
def _slot(slots: np.ndarray, keys: np.ndarray, key: uint64) -> uint64:
    mask = uint64(len(slots) - 1)
    slot = key & mask
    while slots[slot] and keys[slots[slot] - 1] != key:
        slot = slot + uint64(1) & mask
    return slot
