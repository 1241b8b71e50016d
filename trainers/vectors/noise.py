"""Negative samples: words drawn by their count to the power 0.75."""

import numpy as np

from trainers.batches.order import derive_key, shuffle

# Target `i` takes as negatives the draws `i`, `i + STRIDE`, `i + 2 * STRIDE` and so on. Its
# negatives are independent, yet each target brings just one new row into the cache. The stride is
# wider than the usual window, so the targets that share a draw have little else in common.
STRIDE = 11
MAX_NEGATIVES = 100
_SLOTS_PER_WORD, _LEAST_SLOTS = 32, 1 << 20


class Noise:
    """Word2vec's table of words, shuffled once, so that a random slice of it is a run of draws."""

    def __init__(self, counts: np.ndarray, negatives: int, seed: int) -> None:
        self.negatives = negatives
        shares = np.cumsum(counts**0.75)
        edges = np.rint(shares / shares[-1] * max(_SLOTS_PER_WORD * len(counts), _LEAST_SLOTS))
        slots = np.diff(edges, prepend=0).astype(np.int64)
        self._table = np.repeat(np.arange(len(counts), dtype=np.int32), slots)
        shuffle(self._table, derive_key(seed, "noise"))

    def draws(self, targets: int, key: int) -> np.ndarray:
        start = key % len(self._table)
        stop = start + targets + (self.negatives - 1) * STRIDE
        if stop <= len(self._table):
            return self._table[start:stop]
        return self._table.take(np.arange(start, stop), mode="wrap")

    def by_target(self, draws: np.ndarray) -> np.ndarray:
        """The draws as a matrix with a row of negatives for each target."""
        targets = len(draws) - (self.negatives - 1) * STRIDE
        return draws[np.arange(targets)[:, None] + np.arange(self.negatives) * STRIDE]
