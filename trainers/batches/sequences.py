"""A record per padded sequence, with its label, tags or target."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from pipeline import Corpus, Vocabulary, kernel
from trainers.batches.columns import IGNORE, EncodedColumn, Records
from trainers.batches.dataset import Batch
from trainers.batches.order import Group, derive_key, shuffle
from trainers.batches.rows import LoadedRows, RowDataset, pick
from trainers.training.checks import check_positive

_BUCKET_BATCHES = 64  # Sorting more batches together saves little padding and costs randomness.


@dataclass
class SequenceBatch(Batch):
    ids: torch.Tensor  # Records by the longest length, and at least one position wide.
    lengths: torch.Tensor
    labels: torch.Tensor | None  # Ids in the dataset's `labels`; `IGNORE` if missing or unknown.
    targets: torch.Tensor | None  # Ids in the dataset's `target_vocabulary`, padded with `IGNORE`.
    target_lengths: torch.Tensor | None

    @property
    def mask(self) -> torch.Tensor:
        """True where `ids` holds a token."""
        return torch.arange(self.ids.shape[1], device=self.ids.device) < self.lengths[:, None]

    def pack(self, values: torch.Tensor | None = None) -> PackedSequence:
        """`ids`, or `values` such as their embeddings, for a recurrent layer.

        Torch cannot pack an empty record, so one counts as a single pad.
        """
        lengths = self.lengths.clamp(min=1).cpu()
        padded = self.ids if values is None else values
        return pack_padded_sequence(padded, lengths, batch_first=True, enforce_sorted=False)


class SequenceDataset(RowDataset[SequenceBatch]):
    """Padded records. `targets` names a second column: "tags", "target_tokens" or "target".

    With `bucket`, a batch holds records of similar length. `max_length` cuts longer records and
    targets short.
    """

    def __init__(
        self,
        corpus: Corpus,
        batch_size: int = 64,
        *,
        column: str = "tokens",
        vocabulary: Vocabulary | None = None,
        labels: Vocabulary | None = None,
        targets: str | None = None,
        target_vocabulary: Vocabulary | None = None,
        bucket: bool = False,
        max_length: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        check_positive(max_length=max_length)
        super().__init__(
            corpus,
            batch_size,
            EncodedColumn(corpus, column, vocabulary),
            labels,
            shuffle=shuffle,
            seed=seed,
            rank=rank,
            world_size=world_size,
            settings=(bucket,),
        )
        self._bucket, self._max_length = bucket, max_length
        self._targets = EncodedColumn(corpus, targets, target_vocabulary) if targets else None
        self.target_vocabulary = self._targets.vocabulary if self._targets else None

    def _load(self, epoch: int, group: Group) -> LoadedRows:
        loaded = super()._load(epoch, group)
        if self._targets:
            loaded = loaded._replace(targets=self._targets.records(group.ranges))
        if self._bucket:
            sides = filter(None, (loaded.records, loaded.targets))
            self._sort_into_buckets(epoch, group, [side.stops - side.starts for side in sides])
        return loaded

    def _sort_into_buckets(self, epoch: int, group: Group, lengths: list[np.ndarray]) -> None:
        """By the last of `lengths` first: a target's padding costs a decoder more."""
        items, size = group.shuffled, self._order.batch_size
        whole = items[: len(items) - len(items) % size]  # A short batch must stay the last.
        buckets = np.arange(len(whole)) // (size * _BUCKET_BATCHES)
        keys = [*(side[whole] for side in lengths), buckets]
        batches = whole[np.lexsort(keys)].reshape(-1, size)
        turns = np.arange(len(batches))
        if self._order.shuffle:
            shuffle(turns, derive_key(self._order.seed, "buckets", epoch, group.ranges[0][0]))
        whole[:] = batches[turns].ravel()

    def _collate(
        self, loaded: LoadedRows, items: np.ndarray, epoch: int, step: int
    ) -> SequenceBatch:
        rows, labels = pick(loaded.records.rows, items), pick(loaded.labels, items)
        ids, lengths = self._pad(loaded.records, items, self.special.pad)
        targets = (
            (None, None) if loaded.targets is None else self._pad(loaded.targets, items, IGNORE)
        )
        return SequenceBatch(epoch, step, rows, ids, lengths, labels, *targets)

    def _pad(
        self, records: Records, items: np.ndarray, filler: int
    ) -> tuple[torch.Tensor, torch.Tensor]:
        starts = records.starts[items]
        lengths = np.minimum(records.stops[items] - starts, self._max_length or len(records.ids))
        padded = np.full((len(items), lengths.max(initial=1)), filler, np.int64)
        _fill(padded, records.ids, starts, lengths)
        return torch.from_numpy(padded), torch.from_numpy(lengths)


@kernel
def _fill(padded: np.ndarray, ids: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> None:
    for row, start in enumerate(starts):
        for at, word in enumerate(ids[start : start + lengths[row]]):
            padded[row, at] = word
