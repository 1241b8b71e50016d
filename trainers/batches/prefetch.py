"""Brings batches to a device."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

from trainers.batches.dataset import B, BatchDataset
from trainers.training.hardware import current

T = TypeVar("T")

_AHEAD = 8


def batches_on(
    device: torch.device, batches: BatchDataset[B], epoch: int, start: int
) -> Generator[B, None, None]:
    """The rest of an epoch. For a GPU, a thread makes and pins batches while it computes."""

    def pinned(step: int) -> B:
        with current(device):
            return batches.batch(epoch, step).pin_memory()

    steps = range(start, len(batches))
    if device.type == "cuda":
        return (batch.to(device, non_blocking=True) for batch in ahead(pinned, steps))
    return (batches.batch(epoch, step).to(device) for step in steps)


def ahead(make: Callable[[int], T], steps: Iterable[int]) -> Generator[T, None, None]:
    """Like `map`, but one other thread works a few steps ahead."""
    with ThreadPoolExecutor(1, "corpusmill") as thread:
        coming: deque[Future[T]] = deque()
        for step in steps:
            coming.append(thread.submit(make, step))
            if len(coming) > _AHEAD:
                yield coming.popleft().result()
        yield from (future.result() for future in coming)
