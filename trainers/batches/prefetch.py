"""Brings batches to a device."""

from collections.abc import Generator

import torch

from pipeline import ahead
from trainers.batches.dataset import B, BatchDataset
from trainers.training.hardware import current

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
        coming = ahead(map(pinned, steps), _AHEAD)
        return (batch.to(device, non_blocking=True) for batch in coming)
    return (batches.batch(epoch, step).to(device) for step in steps)
