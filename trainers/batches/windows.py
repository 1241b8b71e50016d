"""Windows over long runs of text, for language models that carry state from step to step."""

from dataclasses import dataclass

import numpy as np
import torch

from pipeline import Corpus, Vocabulary
from trainers.batches.columns import IGNORE, EncodedColumn
from trainers.batches.dataset import Batch, BatchDataset
from trainers.batches.order import Group, Order, derive_key
from trainers.training.checks import check_positive


@dataclass
class WindowBatch(Batch):
    """Past the corpus's end, `inputs` holds the pad id, `targets` `IGNORE` and `rows` -1."""

    inputs: torch.Tensor  # Lanes by length, as are `targets` and `rows`.
    targets: torch.Tensor
    reset: torch.Tensor  # The lanes that start a new run, and so need a fresh state.


class WindowDataset(BatchDataset[WindowBatch]):
    """`batch_size` lanes, each reading a run of about `run_tokens` tokens, `length` at a step.

    Records are joined by end marks, and every token and end mark is a target once an epoch.
    Shuffling orders the runs and moves their edges. `column="text"` gives characters.
    """

    def __init__(
        self,
        corpus: Corpus,
        batch_size: int = 32,
        length: int = 32,
        *,
        column: str = "tokens",
        vocabulary: Vocabulary | None = None,
        run_tokens: int = 4096,
        shuffle: bool = True,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        check_positive(batch_size=batch_size, length=length, run_tokens=run_tokens)
        encoded = EncodedColumn(corpus, column, vocabulary)
        self.length, self.target_count = length, encoded.positions
        steps = -(-self.target_count // (batch_size * length))
        runs_per_lane = -(-steps // max(run_tokens // length, 1))
        self._steps_per_batch = -(-steps // max(runs_per_lane, 1))
        order = Order(runs_per_lane * batch_size, batch_size, 1, batch_size, seed, shuffle)
        super().__init__(encoded, order, rank, world_size, (length, self._steps_per_batch))
        self.lanes = self.share(batch_size)

    def _load(self, epoch: int, group: Group) -> tuple[np.ndarray, ...]:
        size, order = self._steps_per_batch * self.length, self._order
        starts = np.concatenate([np.arange(*runs) for runs in group.ranges]) * size
        shift = derive_key(order.seed, "edges", epoch) % self.target_count if order.shuffle else 0
        span = self._column.span([(at - 1, at + size) for at in (starts + shift).tolist()])
        ids, rows = (array.reshape(len(starts), size + 1) for array in span)
        real = np.arange(size) < self.target_count - starts[:, None]
        return (
            np.where(real, rows[:, 1:], -1),
            np.where(real, ids[:, :-1], self.special.pad),
            np.where(real, ids[:, 1:], IGNORE),
        )

    def _collate(
        self, loaded: tuple[np.ndarray, ...], items: np.ndarray, epoch: int, step: int
    ) -> WindowBatch:
        start = step % self._steps_per_batch * self.length
        rows, inputs, targets = (
            torch.from_numpy(array[items, start : start + self.length].astype(np.int64))
            for array in loaded
        )
        return WindowBatch(epoch, step, rows, inputs, targets, torch.full((len(items),), not start))
