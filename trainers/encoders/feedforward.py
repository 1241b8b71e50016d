"""The feed-forward network of Bengio et al., "A Neural Probabilistic Language Model" (2003)."""

import torch
from torch import Tensor, nn

from trainers.encoders.base import Encoder, State


class FeedForward(Encoder):
    """A tanh layer over the last `context` inputs, concatenated.

    The features hold that concatenation too, which gives the paper's direct connections.
    """

    def __init__(self, input_size: int, hidden_size: int, context: int) -> None:
        super().__init__()
        self.input_size, self.context = input_size, context
        self.hidden = nn.Linear(context * input_size, hidden_size)
        self.output_size = hidden_size + context * input_size

    def state_shapes(self) -> list[tuple[int, ...]]:
        return [(self.context - 1, self.input_size)]

    def forward(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        steps = inputs.shape[1]
        seen = torch.cat([state[0].to(inputs.dtype), inputs], dim=1)
        windows = torch.cat([seen[:, at : at + steps] for at in range(self.context)], dim=2)
        hidden = self.hidden(windows).tanh()
        return torch.cat([hidden, windows.to(hidden.dtype)], dim=2), [seen[:, steps:]]
