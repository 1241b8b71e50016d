"""Lets one sequence look at another."""

from typing import NamedTuple

import torch
from torch import Tensor, nn


class Memory(NamedTuple):
    """What there is to look at, by record and head. `bias` hides the padding."""

    keys: Tensor
    values: Tensor
    bias: Tensor


class Attention(nn.Module):
    """Scaled dot-product attention with several heads (Vaswani et al., 2017)."""

    def __init__(self, size: int, memory_size: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(size, size)
        self.key_value = nn.Linear(memory_size, 2 * size)
        self.merge = nn.Linear(size, size)

    def remember(self, features: Tensor, mask: Tensor) -> Memory:
        keys, values = map(self._by_head, self.key_value(features).chunk(2, dim=2))
        bias = torch.where(mask, 0.0, -torch.inf).to(keys.dtype)[:, None, None]
        return Memory((keys * keys.shape[3] ** -0.5).contiguous(), values.contiguous(), bias)

    def forward(self, inputs: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """What each input found, and the weights by record, head, input and place in memory.

        Several neighbouring lanes, such as a beam, can share one record of the memory.
        """
        queries = self.query(inputs).view(len(memory.keys), -1, inputs.shape[2])
        weights = (self._by_head(queries) @ memory.keys.mT + memory.bias).softmax(dim=3)
        found = (weights @ memory.values).transpose(1, 2).reshape(inputs.shape)
        return self.merge(found), weights

    def _by_head(self, values: Tensor) -> Tensor:
        return values.unflatten(2, (self.heads, -1)).transpose(1, 2)
