"""Interpolated, modified Kneser-Ney (Chen and Goodman, 1998).

An n-gram's node is its place among the sorted keys of its order, and its key is the node of its
first n - 1 ids times `size`, plus its last id. A unigram's node is its id. No n-gram reaches back
past the end mark before its record.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from trainers.encoders import State
from trainers.generator.predictor import Predictor

_ABSENT = -1


class _Order(NamedTuple):
    keys: Tensor
    shares: Tensor  # Each n-gram's discounted probability, given its context.
    backoffs: Tensor  # What each context leaves to the order below.


class KneserNey(Predictor):
    """The last two ids are `unknown` and `end`. Its features are the nodes of each context."""

    def __init__(self, tables: dict[str, Tensor]) -> None:
        super().__init__()
        for name, table in tables.items():
            self.register_buffer(name, table)
        self.unigrams: Tensor
        self.size = len(self.unigrams)
        self.order = 1 + len(tables) // len(_Order._fields)

    @classmethod
    def count(cls, ids: np.ndarray, size: int, order: int) -> Self:
        """Estimate a model from `ids`, which start and finish with an end mark."""
        tables, contexts = {}, 1
        for n, (keys, counts) in enumerate(_adjusted_counts(ids, size, order), 1):
            shares, backoffs = _discount(keys // size, counts, contexts)
            if n == 1:
                # What discounting frees at the lowest order is the chance of a new word.
                shares[size - 2] += backoffs[0]
                tables["unigrams"] = shares
            else:
                tables |= {f"keys{n}": keys, f"shares{n}": shares, f"backoffs{n}": backoffs}
            contexts = len(keys)
        return cls({name: torch.from_numpy(table) for name, table in tables.items()})

    def start(self, lanes: int) -> State:
        return [self.unigrams.new_zeros((lanes, self.order - 1), dtype=torch.int64)]

    def read(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        before = state[0] + _ABSENT  # Stored so that zero is a fresh start.
        nodes = [inputs]
        for depth, order in enumerate(self._orders()[:-1]):
            contexts = torch.cat([before[:, depth, None], nodes[-1][:, :-1]], dim=1)
            found = self._find(order, contexts, inputs)
            nodes.append(found.masked_fill(inputs == self.size - 1, _ABSENT))
        features = torch.stack(nodes, dim=2)
        return features, [features[:, -1] - _ABSENT]

    def logits(self, features: Tensor) -> Tensor:
        probabilities = self.unigrams.repeat(len(features), 1)
        for order, contexts in zip(self._orders(), features.T, strict=True):
            edges = torch.searchsorted(
                order.keys, torch.stack([contexts, contexts + 1], 1) * self.size
            )
            probabilities *= _backoffs(order, contexts)[:, None]
            for row, (low, high) in zip(probabilities, edges.tolist(), strict=True):
                row[order.keys[low:high] % self.size] += order.shares[low:high]
        return probabilities.log()

    def log_probabilities(self, features: Tensor, targets: Tensor) -> Tensor:
        probabilities = self.unigrams[targets]
        for order, contexts in zip(self._orders(), features.T, strict=True):
            found = self._find(order, contexts, targets)
            probabilities *= _backoffs(order, contexts)
            probabilities += order.shares[found] * (found != _ABSENT)
        return probabilities.log()

    def _orders(self) -> list[_Order]:
        return [
            _Order(*(getattr(self, f"{field}{n}") for field in _Order._fields))
            for n in range(2, self.order + 1)
        ]

    def _find(self, order: _Order, contexts: Tensor, ids: Tensor) -> Tensor:
        keys = contexts * self.size + ids  # Negative, and so not found, if the context is absent.
        places = torch.searchsorted(order.keys, keys).clamp(max=len(order.keys) - 1)
        return places.masked_fill(order.keys[places] != keys, _ABSENT)


def _backoffs(order: _Order, contexts: Tensor) -> Tensor:
    return order.backoffs[contexts].masked_fill(contexts == _ABSENT, 1)


def _adjusted_counts(ids: np.ndarray, size: int, order: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Each order's keys with the number of distinct ids seen before them.

    N-grams of the top order, and those that start a record, have none and keep their own counts.
    """
    keys, counts = np.arange(size), np.bincount(ids[1:], minlength=size)
    nodes, contexts = ids[1:], ids[:-1]  # The n-grams that end at each target, and just before it.
    for _ in range(order - 1):
        reached = contexts != _ABSENT
        if not reached.any():  # Every record is shorter than this order.
            break
        longer, inverse, longer_counts = np.unique(
            contexts[reached].astype(np.int64) * size + ids[1:][reached],
            return_inverse=True,
            return_counts=True,
        )
        suffixes = np.empty(len(longer), np.int32)
        suffixes[inverse] = nodes[reached]
        extensions = np.bincount(suffixes, minlength=len(keys))
        yield keys, np.where(extensions > 0, extensions, counts)
        keys, counts = longer, longer_counts
        nodes = np.full(len(nodes), _ABSENT, np.int32)
        nodes[reached] = inverse
        contexts = np.where(ids[:-1] == size - 1, _ABSENT, np.roll(nodes, 1))
    yield keys, counts


def _discount(
    contexts: np.ndarray, counts: np.ndarray, context_count: int
) -> tuple[np.ndarray, np.ndarray]:
    taken = _discounts(counts)[np.minimum(counts, 3)]
    totals = np.bincount(contexts, counts, context_count)
    freed = np.bincount(contexts, taken, context_count)
    backoffs = np.divide(freed, totals, out=np.ones(context_count), where=totals > 0)
    return ((counts - taken) / totals[contexts]).astype(np.float32), backoffs.astype(np.float32)


def _discounts(counts: np.ndarray) -> np.ndarray:
    """What to take from a count of 0, 1, 2 and more."""
    times = np.arange(1, 4)
    seen = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    if seen.all():
        discounts = times - (times + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:-1]
        if (discounts > 0).all():
            return np.append(0, discounts)
    return np.append(0, times / 2)  # Too few n-grams to estimate from.
