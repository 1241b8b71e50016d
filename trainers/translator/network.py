"""The encoder-decoder."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pipeline import SettingError, check_choice
from trainers.encoders import Encoder, Recurrent, State, Transformer
from trainers.encoders.attention import Attention, Memory
from trainers.encoders.base import Dropout
from trainers.encoders.bidirectional import Bidirectional, BidirectionalTransformer
from trainers.training.checks import check_positive, check_share

ARCHITECTURES = ("lstm", "gru", "rnn", "transformer")
_DECODER_CONTEXT = 32
_SIZES = ("dimension", "hidden", "layers", "decoder_layers", "heads")


@dataclass(frozen=True, kw_only=True)
class Shape:
    arch: str
    dimension: int
    hidden: int
    layers: int
    decoder_layers: int
    heads: int
    dropout: float

    def __post_init__(self) -> None:
        check_choice("arch", self.arch, ARCHITECTURES)
        check_positive(**{name: getattr(self, name) for name in _SIZES})
        check_share(dropout=self.dropout)
        if self.dimension % self.heads:
            raise SettingError(f"dimension must be a multiple of heads, which is {self.heads}.")


class Encoded(NamedTuple):
    """Source sentences: a vector for each, and a memory for each layer of the decoder."""

    gist: Tensor
    memories: list[Memory]

    def select(self, records: Tensor) -> "Encoded":
        memories = [Memory(*(part[records] for part in memory)) for memory in self.memories]
        return Encoded(self.gist[records], memories)


class Decoded(NamedTuple):
    features: Tensor
    states: list[State]
    attention: list[Tensor]  # The weights of each layer.


class Network(nn.Module):
    """Each layer of the decoder reads what was written so far, and then attends to the source.

    No layer is fed its own attention of the step before, so training takes whole sentences through
    the fused kernels. The layer above sees that history instead.
    """

    def __init__(self, shape: Shape, source_ids: int, target_ids: int) -> None:
        super().__init__()
        self.shape, size = shape, shape.dimension
        self.source, self.target = nn.Embedding(source_ids, size), nn.Embedding(target_ids, size)
        for table in (self.source, self.target):
            nn.init.normal_(table.weight, std=0.5 * size**-0.5)
        self.encoder = _encoder(shape)
        self.narrow = nn.Linear(self.encoder.output_size, size)
        self.source_norm = nn.LayerNorm(size)
        self.gist = nn.Linear(size, size)
        self.decoder = nn.ModuleList(_DecoderLayer(shape) for _ in range(shape.decoder_layers))
        self.norm = nn.LayerNorm(size)
        self.bias = nn.Parameter(torch.zeros(target_ids))
        self.dropout = Dropout(shape.dropout)

    def encode(self, rows: Tensor, lengths: Tensor) -> Encoded:
        """`rows` holds two rows of the source table for each token. No length is zero."""
        words = self.dropout(self.source(rows).sum(dim=2) * self.shape.dimension**0.5)
        # With the words themselves in view, a rare one is learnt from few examples.
        features = self.source_norm(words + self.narrow(self.dropout(self.encoder(words, lengths))))
        mask = torch.arange(rows.shape[1], device=rows.device) < lengths[:, None]
        gist = self.gist((features * mask[..., None]).sum(dim=1) / lengths[:, None])
        return Encoded(gist, [layer.attention.remember(features, mask) for layer in self._layers])

    def start(self, lanes: int) -> list[State]:
        shapes = (layer.reader.state_shapes() for layer in self._layers)
        return [[self.bias.new_zeros(lanes, *shape) for shape in own] for own in shapes]

    def decode(self, written: Tensor, source: Encoded, states: list[State]) -> Decoded:
        """Features that predict the token after each of `written`. A sentence can have several
        neighbouring lanes."""
        gist = source.gist.repeat_interleave(len(written) // len(source.gist), dim=0)
        features = self.dropout(self.target(written) * self.shape.dimension**0.5 + gist[:, None])
        after: list[State] = []
        attention: list[Tensor] = []
        for layer, memory, state in zip(self._layers, source.memories, states, strict=True):
            features, state, weights = layer(features, memory, state, is_first=not after)
            after.append(state)
            attention.append(weights)
        return Decoded(self.norm(features), after, attention)

    def logits(self, features: Tensor) -> Tensor:
        return nn.functional.linear(features, self.target.weight, self.bias)

    @property
    def _layers(self) -> list["_DecoderLayer"]:
        return list(self.decoder)  # type: ignore[arg-type]


class _DecoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        size = shape.dimension
        self.reader: Encoder = (
            Transformer(size, 2 * shape.hidden, 1, shape.heads, _DECODER_CONTEXT, shape.dropout)
            if shape.arch == "transformer"
            else Recurrent(shape.arch, size, size)
        )
        self.reader_norm, self.attention_norm = nn.LayerNorm(size), nn.LayerNorm(size)
        self.attention = Attention(size, size, shape.heads)
        self.dropout = Dropout(shape.dropout)

    def forward(
        self, inputs: Tensor, memory: Memory, state: State, is_first: bool
    ) -> tuple[Tensor, State, Tensor]:
        read, state = self.reader(self.reader_norm(inputs), state)
        # The output layer shares the embeddings, so passing them up would favour repeats.
        features = self.dropout(read) if is_first else inputs + self.dropout(read)
        found, weights = self.attention(self.attention_norm(features), memory)
        return features + self.dropout(found), state, weights


def _encoder(shape: Shape) -> Bidirectional | BidirectionalTransformer:
    if shape.arch == "transformer":
        return BidirectionalTransformer(
            shape.dimension, 2 * shape.hidden, shape.layers, shape.heads, shape.dropout
        )
    return Bidirectional(shape.arch, shape.dimension, shape.hidden, shape.layers, shape.dropout)
