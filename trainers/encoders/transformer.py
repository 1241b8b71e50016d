"""A causal Transformer with a sliding cache of keys and values."""

import torch
from torch import Tensor, nn

from trainers.encoders.base import Encoder, SequenceDropout, State


class Transformer(Encoder):
    """Each layer attends to the last `context` steps, the current one included.

    Positions enter only as a penalty on distance (ALiBi; Press et al., 2022). So the cache stays
    valid as it slides, and a text can be of any length.
    """

    def __init__(
        self, size: int, hidden_size: int, layers: int, heads: int, context: int, dropout: float
    ) -> None:
        super().__init__()
        self.output_size, self.heads, self.context = size, heads, context
        self.blocks = nn.ModuleList(
            _Block(size, hidden_size, heads, dropout) for _ in range(layers)
        )
        self.input_norm, self.norm = nn.LayerNorm(size), nn.LayerNorm(size)

    def state_shapes(self) -> list[tuple[int, ...]]:
        """Which places of the cache are filled, then each layer's keys and values."""
        places = self.context - 1
        return [(places,)] + [(places, 2 * self.output_size)] * len(self.blocks)

    def forward(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        lanes, steps, _ = inputs.shape
        filled = torch.cat([state[0], state[0].new_ones(lanes, steps)], dim=1)
        bias = self._attention_bias(filled, steps)
        inputs, after = self.input_norm(inputs), [filled]
        for block, cache in zip(self.blocks, state[1:], strict=True):
            inputs, cache = block(inputs, cache, bias)
            after.append(cache)
        return self.norm(inputs), [part[:, steps:] for part in after]

    def _attention_bias(self, filled: Tensor, steps: int) -> Tensor:
        places = torch.arange(filled.shape[1], device=filled.device)
        distance = places[-steps:, None] - places
        # From about one step to the whole context.
        reach = self.context ** torch.linspace(0, 1, self.heads, device=filled.device)
        hidden = (distance < 0) | (distance >= self.context) | (filled == 0)[:, None, None]
        return torch.where(hidden, -torch.inf, -distance / reach[:, None, None])


class _Block(nn.Module):
    def __init__(self, size: int, hidden_size: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(size)
        self.query = nn.Linear(size, size)
        self.key_value = nn.Linear(size, 2 * size)
        self.merge = nn.Linear(size, size)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(size),
            nn.Linear(size, hidden_size),
            nn.GELU(),
            nn.Linear(hidden_size, size),
        )
        self.dropout = SequenceDropout(dropout)

    def forward(self, inputs: Tensor, cache: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        normed = self.norm(inputs)
        fresh = self.key_value(normed)
        cache = torch.cat([cache.to(fresh.dtype), fresh], dim=1)
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(normed), *cache.chunk(2, dim=2))
        )
        # At these sizes plain products are faster on a CPU than torch's fused attention.
        scores = (query * query.shape[3] ** -0.5) @ key.mT
        attended = (scores + bias.to(scores.dtype)).softmax(dim=3) @ value
        inputs = inputs + self.dropout(self.merge(attended.transpose(1, 2).flatten(2)))
        return inputs + self.dropout(self.feed_forward(inputs)), cache
