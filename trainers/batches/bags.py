"""A record per bag, in the form that `nn.EmbeddingBag` takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from pipeline import Corpus, Features, SettingError, Vocabulary, inline, kernel, prefetch
from trainers.batches.columns import EncodedColumn
from trainers.batches.dataset import Batch
from trainers.batches.rows import LoadedRows, RowDataset, pick

_NO_ID = 2**31 - 1


@dataclass
class BagBatch(Batch):
    ids: torch.Tensor
    offsets: torch.Tensor  # Where each bag starts in `ids`.
    labels: torch.Tensor | None  # Ids in the dataset's `labels`; `IGNORE` if missing or unknown.
    weights: torch.Tensor | None = None  # With `features`: `per_sample_weights` for `ids`.


class BagDataset(RowDataset[BagBatch]):
    """Bags of terms, or of tokens where the corpus has no terms.

    Words outside the vocabulary are left out, so a bag can be empty, and an embedding needs only
    `len(dataset.vocabulary)` rows. With `features`, a bag holds the record's features and their
    weights instead, and an embedding needs `len(features)` rows.
    """

    def __init__(
        self,
        corpus: Corpus,
        batch_size: int = 256,
        *,
        column: str | None = None,
        vocabulary: Vocabulary | None = None,
        features: Features | None = None,
        labels: Vocabulary | None = None,
        shuffle: bool = True,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        self.features = features
        if features is not None:
            if column is not None or vocabulary is not None:
                raise SettingError("features has its own column and vocabulary. Leave those out.")
            column, vocabulary = features.column, features.vocabulary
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
        left_out = self.special.unknown if self.features is None else _NO_ID
        ids, offsets, rows = _gather(*loaded.records, items, left_out)
        weights = None
        if self.features is not None:  # No n-gram may span an unknown word, so those were kept.
            matrix = self.features.weigh(ids.astype(np.int32), np.append(offsets, len(ids)))
            ids, offsets = matrix.indices.astype(np.int64), matrix.indptr[:-1].astype(np.int64)
            weights = torch.from_numpy(matrix.data).float()
        rows, ids, offsets = map(torch.from_numpy, (rows, ids, offsets))
        return BagBatch(epoch, step, rows, ids, offsets, pick(loaded.labels, items), weights)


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
