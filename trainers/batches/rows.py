"""What the datasets with one record per example share."""

from typing import Any, NamedTuple

import numpy as np
import torch

from pipeline import Corpus, Vocabulary
from trainers.batches.columns import IGNORE, EncodedColumn, Records
from trainers.batches.dataset import B, BatchDataset
from trainers.batches.order import BLOCK_TOKENS, Group, Order
from trainers.training.checks import check_positive

GROUP_BLOCKS = 256
_MAX_BLOCK_ROWS = 512


class LoadedRows(NamedTuple):
    records: Records
    labels: np.ndarray | None
    targets: Records | None = None


class RowDataset(BatchDataset[B]):
    def __init__(
        self,
        corpus: Corpus,
        batch_size: int,
        column: EncodedColumn,
        labels: Vocabulary | None,
        *,
        shuffle: bool,
        seed: int,
        rank: int | None,
        world_size: int | None,
        settings: tuple[Any, ...] = (),
    ) -> None:
        check_positive(batch_size=batch_size)
        block_rows = BLOCK_TOKENS * len(corpus) // max(column.positions, 1)
        block_rows = min(max(block_rows, 1), _MAX_BLOCK_ROWS)
        order = Order(len(corpus), batch_size, block_rows, GROUP_BLOCKS, seed, shuffle)
        super().__init__(column, order, rank, world_size, settings)
        self._labels = EncodedColumn(corpus, "label", labels) if "label" in corpus.columns else None
        self.labels = self._labels.vocabulary if self._labels else None

    def _load(self, epoch: int, group: Group) -> LoadedRows:
        labels = None
        if self._labels:
            records = self._labels.records(group.ranges)
            labels = records.ids[records.starts].astype(np.int64)
            labels[labels == self._labels.special.unknown] = IGNORE
        return LoadedRows(self._column.records(group.ranges), labels)


def pick(values: np.ndarray | None, items: np.ndarray) -> Any:
    return None if values is None else torch.from_numpy(values[items])
