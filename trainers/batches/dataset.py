"""What all datasets share: steps, ranks, workers and resuming."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np
import torch
from torch import distributed
from torch.utils.data import IterableDataset, get_worker_info

from pipeline import SettingError
from trainers.batches.columns import EncodedColumn
from trainers.batches.cursor import Cursor, this_worker
from trainers.batches.order import Group, Order


@dataclass
class Batch:
    epoch: int
    step: int
    rows: torch.Tensor  # Row numbers in the stored corpus.

    def to(self, device: torch.device | str, non_blocking: bool = False) -> Self:
        tensors = self._tensors().items()
        return replace(self, **{k: v.to(device, non_blocking=non_blocking) for k, v in tensors})

    def pin_memory(self) -> Self:
        return replace(self, **{k: v.pin_memory() for k, v in self._tensors().items()})

    def __getstate__(self) -> dict[str, Any]:
        # A loader worker would pass each tensor as its own shared file, which takes ten times as
        # long as sending its bytes.
        plain = {k: v.numpy() for k, v in self._tensors().items() if v.is_cpu}
        return vars(self) | plain

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, torch.from_numpy(value) if isinstance(value, np.ndarray) else value)

    def _tensors(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if torch.is_tensor(value)}


B = TypeVar("B", bound=Batch)


class BatchDataset(IterableDataset[B], Generic[B]):
    """Batches that are a pure function of seed, epoch and step.

    Each pass is the next epoch, unless `seek` or `load_state_dict` names another place. Give it to
    a `DataLoader` with `batch_size=None`. A rank gets its slice of every global batch, which is
    empty when the batch has fewer items than there are ranks.
    """

    _steps_per_batch = 1  # How many steps in a row serve the same items.

    def __init__(
        self,
        column: EncodedColumn,
        order: Order,
        rank: int | None,
        world_size: int | None,
        settings: tuple[Any, ...] = (),
    ) -> None:
        joined = distributed.is_available() and distributed.is_initialized()
        if rank is None:
            rank = distributed.get_rank() if joined else 0
        if world_size is None:
            world_size = distributed.get_world_size() if joined else 1
        if not 0 <= rank < world_size:
            raise SettingError(
                f"rank must be from 0 to world_size - 1, not {rank} of {world_size}."
            )
        self.rank, self.world_size = rank, world_size
        self.vocabulary, self.special = column.vocabulary, column.special
        self._column, self._order = column, order
        facts = type(self).__name__, column.corpus.identity, column.name, *astuple(order), *settings
        self._identity = " ".join(map(str, facts))
        self._cursor = Cursor()
        self._loaded: tuple[tuple[int, int], Any, dict[int, np.ndarray]] | None = None
        self._progress, self._expected = (0, 0), self._cursor.upcoming()

    @abstractmethod
    def _load(self, epoch: int, group: Group) -> Any:
        """Read a group's items. This may rearrange `group.shuffled`."""

    @abstractmethod
    def _collate(self, loaded: Any, items: np.ndarray, epoch: int, step: int) -> B:
        """The batch that holds these of the loaded items."""

    @property
    def id_count(self) -> int:
        """The rows that an embedding needs for the words and the reserved ids."""
        return self.special.pad + 1

    def __len__(self) -> int:
        return self._order.batches * self._steps_per_batch

    def batch(self, epoch: int, step: int) -> B:
        """Any batch of any epoch. Neighbouring steps are cheapest, as they share their reads."""
        if not 0 <= step < len(self):
            raise SettingError(f"An epoch has {len(self)} steps, so there is no step {step}.")
        index = step // self._steps_per_batch
        number = index // self._order.group_batches
        if (current := self._loaded) is None or current[0] != (epoch, number):
            group = self._order.group(epoch, number)
            loaded = self._load(epoch, group)
            self._loaded = current = (epoch, number), loaded, self._order.batches_of(group, number)
        items = current[2][index]
        return self._collate(current[1], items[self.share(len(items))], epoch, step)

    def __iter__(self) -> Iterator[B]:
        # Not a generator: every worker must count the pass, even if it is never asked for a batch.
        epoch, steps = self._cursor.begin_pass(len(self))
        worker, _ = this_worker()
        self._progress, self._expected = (epoch, steps.start - worker), self._cursor.upcoming()
        return (self._serve(epoch, step, step + steps.step - worker) for step in steps)

    def seek(self, epoch: int = 0, step: int = 0) -> None:
        """Start the next pass here. Persistent workers follow."""
        if epoch < 0 or not 0 <= step <= len(self):
            raise SettingError(
                f"Cannot seek to epoch {epoch}, step {step}: an epoch has {len(self)} steps."
            )
        self._cursor.seek(epoch, step)
        self._progress, self._expected = (epoch, step), self._cursor.upcoming()

    def set_epoch(self, epoch: int) -> None:
        """`seek`, as training frameworks call it. A place restored within that epoch stands."""
        if self._cursor.upcoming().epoch != epoch:
            self.seek(epoch)

    def state_dict(self, after: Batch | None = None) -> dict[str, Any]:
        """The place after the last batch served, or after the batch `after`.

        Within a worker, where torchdata's `StatefulDataLoader` asks, it is that worker's own place.
        """
        if after is None and not get_worker_info() and self._cursor.upcoming() != self._expected:
            raise SettingError(
                "Loader workers read ahead, so the dataset cannot tell which batch you used last. "
                "Call state_dict(after=batch)."
            )
        epoch, step = self._progress if after is None else (after.epoch, after.step + 1)
        return {"version": 1, "dataset": self._identity, "epoch": epoch, "step": step}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if state["dataset"] != self._identity:
            raise SettingError(
                "This state was saved with another corpus, seed or batch shape, so resuming would "
                "repeat and skip rows. Use the same settings, or seek() to the start of an epoch."
            )
        self.seek(state["epoch"], state["step"])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loaded": None}

    def _serve(self, epoch: int, step: int, resume_at: int) -> B:
        batch = self.batch(epoch, step)
        self._progress = epoch, min(resume_at, len(self))
        return batch

    def share(self, count: int) -> slice:
        """This rank's part of a global batch of `count` items."""
        return slice(
            count * self.rank // self.world_size, count * (self.rank + 1) // self.world_size
        )
