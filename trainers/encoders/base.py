"""What encoders have in common."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

State = list[Tensor]
"""What a model remembers. Each tensor has lanes as its first axis, and zeros mean a fresh start."""


class Encoder(nn.Module, ABC):
    """Reading a sequence in pieces, passing the state on, gives what reading it whole does."""

    output_size: int

    @abstractmethod
    def state_shapes(self) -> list[tuple[int, ...]]:
        """The shapes of one lane's state."""

    @abstractmethod
    def forward(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        """Features for `inputs`, both lanes by steps by size, and the state after them."""


class Dropout(nn.Module):
    """As `nn.Dropout`, with masks that a CPU draws sooner."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self.share = share

    def forward(self, inputs: Tensor) -> Tensor:
        if not (self.training and self.share):
            return inputs
        return inputs * dropout_mask(self.share, self._mask_shape(inputs), like=inputs)

    def _mask_shape(self, inputs: Tensor) -> tuple[int, ...]:
        return inputs.shape


class SequenceDropout(Dropout):
    """Drops the same features at every step of a lane (Gal and Ghahramani, 2016)."""

    def _mask_shape(self, inputs: Tensor) -> tuple[int, ...]:
        return len(inputs), 1, inputs.shape[2]


def dropout_mask(share: float, shape: tuple[int, ...], like: Tensor) -> Tensor:
    """Zero for a random `share` of entries, to within 1/256, with a mean of one.

    A CPU draws random numbers one by one, so each 64-bit draw here serves eight entries.
    """
    size, threshold = math.prod(shape), int(256 * share)
    draws = torch.empty(-(-size // 8), dtype=torch.int64, device=like.device)
    kept = draws.random_(-(2**63), None).view(torch.uint8)[:size].ge_(threshold)
    return kept.view(shape).to(like.dtype).mul_(256 / (256 - threshold))
