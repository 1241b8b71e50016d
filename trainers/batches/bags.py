"""A record per bag, in the form that `nn.EmbeddingBag` takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from pipeline import Corpus, Vocabulary, inline, kernel, prefetch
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
        *arrays, rows = _gather(*loaded.records, items, self.special.unknown)
        ids, offsets = map(torch.from_numpy, arrays)
        labels = pick(loaded.labels, items)
        return BagBatch(epoch, step, torch.from_numpy(rows), ids, offsets, labels)


@kernel(allocates=True)
def _gather(
    ids: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    rows: np.ndarray,
    items: np.ndarray,
    unknown: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The known ids of the records `items`, where each record starts among them, and its row."""
    size = 0
    for item in items:
        size += stops[item] - starts[item]
        for at in range(starts[item], min(stops[item], starts[item] + 256) + 15, 16):
            prefetch(ids, at)
    bag_ids, offsets, filled = np.empty(size, np.int64), np.empty(len(items), np.int64), 0
    for bag, item in enumerate(items):
        offsets[bag] = filled
        filled += _copy_known(ids, starts[item], stops[item], unknown, bag_ids, filled)
    return bag_ids[:filled], offsets, rows[items]


@inline
def _copy_known(
    ids: np.ndarray, start: int, stop: int, unknown: int, target: np.ndarray, at: int
) -> Any:
    """A plain copy vectorises, so it is tried first. Returns the number of known ids."""
    source, room, highest = ids[start:stop], target[at:], np.int32(0)
    for index in range(len(source)):
        room[index] = source[index]
        highest = max(highest, source[index])
    if highest < unknown:
        return len(source)
    count = np.uint64(0)
    for word in source:
        room[count] = word
        count += np.uint64(word != unknown)
    return np.int64(count)
