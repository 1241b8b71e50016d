"""CBOW and skip-gram as one task: the mean of a bag of input rows predicts some target words."""

from typing import NamedTuple

import numpy as np

from pipeline import inline
from trainers.batches.context_sampler import Contexts

ALGORITHMS = ("cbow", "skipgram")


class Bags(NamedTuple):
    """Bag `i` starts at `ids[offsets[i]]`, as for `nn.EmbeddingBag`."""

    ids: np.ndarray
    offsets: np.ndarray

    @classmethod
    def singles(cls, ids: np.ndarray) -> "Bags":
        return cls(ids, np.arange(len(ids), dtype=np.int32))


class Examples(NamedTuple):
    inputs: Bags
    targets: Bags


def examples_from(contexts: Contexts, algorithm: str) -> Examples:
    """In CBOW a context predicts its centre. In skip-gram a centre predicts its context."""
    context, center = Bags(contexts.ids, contexts.offsets), Bags.singles(contexts.centers)
    return Examples(context, center) if algorithm == "cbow" else Examples(center, context)


@inline
def bounds(bags: Bags, bag: int) -> tuple[int, int]:
    """Where a bag starts and stops in `bags.ids`."""
    stop = bags.offsets[bag + 1] if bag + 1 < len(bags.offsets) else len(bags.ids)
    return bags.offsets[bag], stop
