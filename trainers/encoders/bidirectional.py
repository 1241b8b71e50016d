"""Encoders that read whole records in both directions. Padding never reaches a token's features."""

import torch
from torch import Tensor, nn

from trainers.encoders.base import SequenceDropout
from trainers.encoders.recurrent import Recurrent
from trainers.encoders.transformer import Transformer


class Bidirectional(nn.Module):
    """Stacked recurrent layers, with the results that torch gives for packed sequences.

    Each record is mirrored within its own length for the backward direction. On a CPU that keeps
    the fused kernels, which packed input would turn off.
    """

    def __init__(
        self, kind: str, input_size: int, hidden_size: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        self.output_size = 2 * hidden_size
        sizes = [input_size] + [self.output_size] * (layers - 1)
        self.onward = nn.ModuleList(Recurrent(kind, size, hidden_size) for size in sizes)
        self.backward = nn.ModuleList(Recurrent(kind, size, hidden_size) for size in sizes)
        self.dropout = SequenceDropout(dropout)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        records, width, _ = inputs.shape
        places = torch.arange(width, device=inputs.device)
        mirror = torch.where(places < lengths[:, None], lengths[:, None] - 1 - places, places)
        mirror = (mirror + width * torch.arange(records, device=inputs.device)[:, None]).flatten()

        def mirrored(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, mirror).view(values.shape)

        for depth, (onward, backward) in enumerate(zip(self.onward, self.backward, strict=True)):
            inputs = self.dropout(inputs) if depth else inputs
            halves = _read(onward, inputs), mirrored(_read(backward, mirrored(inputs)))
            inputs = torch.cat(halves, dim=2)
        return inputs


class BidirectionalTransformer(nn.Module):
    """Every token attends to its whole record.

    Positions enter as a penalty on distance. Half of the heads weigh it more to the left and half
    to the right, as they could not otherwise tell a text from its mirror image.
    """

    _FARTHEST_REACH, _OTHER_SIDE = 32.0, 4.0

    def __init__(
        self, size: int, hidden_size: int, layers: int, heads: int, dropout: float
    ) -> None:
        super().__init__()
        self.output_size = size
        self.stack = Transformer(size, hidden_size, layers, heads, context=1, dropout=dropout)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        bias = self._attention_bias(lengths, inputs.shape[1])
        no_cache = inputs.new_zeros(len(inputs), 0, 2 * self.output_size)
        inputs = self.stack.input_norm(inputs)
        for block in self.stack.blocks:
            inputs, _ = block(inputs, no_cache, bias)
        return self.stack.norm(inputs)

    def _attention_bias(self, lengths: Tensor, width: int) -> Tensor:
        places = torch.arange(width, device=lengths.device)
        heads = torch.arange(self.stack.heads, device=lengths.device)[:, None, None]
        distance = (places[:, None] - places) * (1 - 2 * (heads % 2))
        reach = self._FARTHEST_REACH ** (heads // 2 / max((len(heads) - 1) // 2, 1))
        penalty = torch.where(distance < 0, -self._OTHER_SIDE * distance, distance) / reach
        is_padding = (places >= lengths.clamp(min=1)[:, None])[:, None, None]
        return torch.where(is_padding, -torch.inf, -penalty)


def _read(layer: nn.Module, inputs: Tensor) -> Tensor:
    assert isinstance(layer, Recurrent)
    return layer(inputs, [inputs.new_zeros(len(inputs), *s) for s in layer.state_shapes()])[0]
