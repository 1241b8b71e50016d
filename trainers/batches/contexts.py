"""CBOW contexts, in the form that `nn.EmbeddingBag` takes."""

from dataclasses import dataclass

import numpy as np
import torch

from pipeline import Corpus, Vocabulary
from trainers.batches.context_sampler import ContextSampler, Pieces
from trainers.batches.dataset import Batch, BatchDataset
from trainers.batches.order import Group


@dataclass
class ContextBatch(Batch):
    centers: torch.Tensor  # The word in the middle of each context.
    ids: torch.Tensor
    offsets: torch.Tensor  # Where each context starts in `ids`.


class ContextDataset(BatchDataset[ContextBatch]):
    """Each word with up to `window` words on either side, within its record.

    A step covers `batch_size` tokens and end marks. Words outside the vocabulary, and those that
    subsampling drops, are then left out, so steps differ in their number of examples.
    """

    def __init__(
        self,
        corpus: Corpus,
        batch_size: int = 8192,
        *,
        window: int = 5,
        sample: float = 1e-3,
        column: str | None = None,
        vocabulary: Vocabulary | None = None,
        shuffle: bool = True,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        self._sampler = sampler = ContextSampler(
            corpus,
            batch_size,
            window=window,
            sample=sample,
            column=column,
            vocabulary=vocabulary,
            shuffle=shuffle,
            seed=seed,
        )
        super().__init__(sampler.column, sampler.order, rank, world_size, (window, sample))

    def _load(self, epoch: int, group: Group) -> Pieces:
        return self._sampler.load(epoch, group)

    def _collate(self, loaded: Pieces, items: np.ndarray, epoch: int, step: int) -> ContextBatch:
        contexts = self._sampler.contexts(loaded, items)._asdict()
        tensors = {name: torch.from_numpy(array).long() for name, array in contexts.items()}
        return ContextBatch(epoch, step, **tensors)
