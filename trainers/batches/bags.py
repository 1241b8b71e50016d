"""A record per bag, in the form that `nn.EmbeddingBag` takes."""

from dataclasses import dataclass

import numpy as np
import torch

from pipeline import Corpus, Vocabulary, kernel, prefetch
from trainers.batches.columns import EncodedColumn
from trainers.batches.dataset import Batch
from trainers.batches.rows import LoadedRows, RowDataset, pick


@dataclass
class BagBatch(Batch):
    ids: torch.Tensor
    offsets: torch.Tensor  # Where each bag starts in `ids`.
    labels: torch.Tensor | None  # Ids in the dataset's `labels`; `IGNORE` if missing or unknown.


class BagDataset(RowDataset[BagBatch]):
    """Bags of terms, or of tokens where the corpus has no terms.

    Words outside the vocabulary are left out, so a bag can be empty, and an embedding needs only
    `len(dataset.vocabulary)` rows.
    """

    def __init__(
        self,
        corpus: Corpus,
        batch_size: int = 256,
        *,
        column: str | None = None,
        vocabulary: Vocabulary | None = None,
        labels: Vocabulary | None = None,
        shuffle: bool = True,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        encoded = EncodedColumn(corpus, column or corpus.word_column, vocabulary)
        super().__init__(
            corpus,
            batch_size,
            encoded,
            labels,
            shuffle=shuffle,
            seed=seed,
            rank=rank,
            world_size=world_size,
        )

    def _collate(self, loaded: LoadedRows, items: np.ndarray, epoch: int, step: int) -> BagBatch:
        records = loaded.records
        bags = _gather(records.ids, records.offsets, items, self.special.unknown)
        ids, offsets = map(torch.from_numpy, bags)
        rows, labels = pick(records.rows, items), pick(loaded.labels, items)
        return BagBatch(epoch, step, rows, ids, offsets, labels)


@kernel(allocates=True)
def _gather(
    ids: np.ndarray, offsets: np.ndarray, items: np.ndarray, unknown: int
) -> tuple[np.ndarray, np.ndarray]:
    """The known ids of the records `items`, and where each record starts among them."""
    size = 0
    for item in items:
        size += offsets[item + 1] - offsets[item]
        prefetch(ids, offsets[item])
        prefetch(ids, offsets[item + 1] - 1)
    bag_ids, bag_offsets = np.empty(size, np.int64), np.empty(len(items), np.int64)
    filled = np.uint64(0)
    for bag, item in enumerate(items):
        bag_offsets[bag] = filled
        for word in ids[offsets[item] : offsets[item + 1]]:
            bag_ids[filled] = word
            filled += np.uint64(word != unknown)
    return bag_ids[:filled], bag_offsets
