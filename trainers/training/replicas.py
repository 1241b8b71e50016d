"""DistributedDataParallel around a loss function, so that no model need know of it."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from trainers.batches.dataset import Batch
from trainers.training.group import Group
from trainers.training.ranks import Ranks

Loss = Callable[[Any], tuple[Tensor, int]]


class _Objective(nn.Module):
    """A rank with nothing to learn from must still take part in the exchange of gradients.

    Its loss is then the parameter `idle`, whose gradient goes nowhere.
    """

    def __init__(self, model: nn.Module, loss: Loss, device: torch.device) -> None:
        super().__init__()
        self.model, self.loss = model, loss
        self.idle = nn.Parameter(torch.zeros((), device=device))

    def forward(self, batch: Batch) -> tuple[Tensor, int]:
        mean, count = self.loss(batch) if len(batch.rows) else (self.idle, 0)
        return (mean, count) if count else (0 * self.idle, 0)


def replicate(model: nn.Module, loss: Loss, ranks: Ranks, device: torch.device) -> Loss:
    """`loss`, such that a backward pass leaves every rank with the mean of their gradients."""
    objective = _Objective(model, loss, device)
    if not isinstance(ranks, Group):
        return objective
    return DistributedDataParallel(
        objective,
        process_group=ranks.gradient_group(device),
        forward_sync_buffers=False,
        find_unused_parameters=True,
        gradient_as_bucket_view=True,
    )
