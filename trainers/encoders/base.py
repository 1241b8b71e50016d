"""What encoders have in common."""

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


class SequenceDropout(nn.Module):
    """Drops the same features at every step of a lane (Gal and Ghahramani, 2016)."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self.share = share

    def forward(self, inputs: Tensor) -> Tensor:
        if not (self.training and self.share):
            return inputs
        return inputs * dropout_mask(self.share, (len(inputs), 1, inputs.shape[2]), like=inputs)


def dropout_mask(share: float, shape: tuple[int, ...], like: Tensor) -> Tensor:
    """Zero for a random `share` of entries, with a mean of one. Faster on a CPU than torch's."""
    return torch.rand(shape, device=like.device).ge_(share).div_(1 - share).to(like.dtype)
