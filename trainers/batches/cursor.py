"""Where a dataset's next pass starts, agreed between its copies in loader workers."""

from typing import Any, NamedTuple

import torch
from torch.utils.data import get_worker_info

_MAX_WORKERS = 1024


class Place(NamedTuple):
    """Of two places the greater counts: the later seek, and then the later epoch."""

    seeks: int
    epoch: int
    step: int


def this_worker() -> tuple[int, int]:
    """This process's number among the loader's workers, and how many there are."""
    info = get_worker_info()
    return (info.id, info.num_workers) if info else (0, 1)


class Cursor:
    """Shared memory holds the last seek and, for each worker, where its next pass starts.

    Every entry has one writer, so workers need no lock and can start in any order.
    """

    def __init__(self) -> None:
        self._shared = torch.zeros(1 + _MAX_WORKERS, 3, dtype=torch.int64).share_memory_()
        self._sought = Place(0, 0, 0)
        self._has_run_in_worker = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._shared.share_memory_()  # A plain pickle or copy holds private memory.

    def seek(self, epoch: int, step: int) -> None:
        """A seek within a worker moves that worker alone."""
        self._sought = Place(int(self._shared[:, 0].max()) + 1, epoch, step)
        self._has_run_in_worker = False
        if get_worker_info() is None:
            self._shared[0] = torch.tensor(self._sought)

    def upcoming(self, worker: int = 0) -> Place:
        # A new worker serves the pass that it was started for, even if a seek has come since.
        sought = Place(*self._shared[0].tolist()) if self._has_run_in_worker else self._sought
        return max(sought, Place(*self._shared[1 + worker].tolist()))

    def begin_pass(self, steps: int) -> tuple[int, range]:
        """The epoch, and the steps of it that this process serves."""
        worker, workers = this_worker()
        seeks, epoch, step = self.upcoming(worker)
        # Absent workers' entries move on too, as the next pass may have more workers.
        self._shared[1 + worker :: workers] = torch.tensor([seeks, epoch + 1, 0])
        self._has_run_in_worker = get_worker_info() is not None
        return epoch, range(step + worker, steps, workers)
