"""The neural language model: an embedding, any encoder, and a head tied to the embedding."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from pipeline import SettingError
from trainers.encoders import Encoder, FeedForward, Recurrent, SequenceDropout, State, Transformer
from trainers.encoders.base import dropout_mask
from trainers.generator.predictor import Predictor
from trainers.generator.softmax import Candidates, sampled_loss
from trainers.training.checks import check_positive, check_share

EMBEDDING_SCALE = 0.05
_LOGITS_AT_ONCE = 1 << 21  # Few enough to stay in the processor's cache.
_WORTH_SHARING = 1 << 20  # Weights; for fewer, waking the threads costs more than it saves.


@dataclass(frozen=True, kw_only=True)
class Shape:
    """`context` is how many tokens `nnlm`, or a layer of `transformer`, looks at."""

    arch: str
    dimension: int
    hidden: int
    layers: int = 1
    heads: int = 1
    context: int = 1
    dropout: float = 0.0
    word_dropout: float = 0.0
    weight_dropout: float = 0.0

    def __post_init__(self) -> None:
        check_positive(dimension=self.dimension, hidden=self.hidden, layers=self.layers)
        check_positive(heads=self.heads, context=self.context)
        check_share(dropout=self.dropout, word_dropout=self.word_dropout)
        check_share(weight_dropout=self.weight_dropout)
        if self.dimension % self.heads:
            raise SettingError(f"heads must divide the dimension, {self.dimension}.")

    def encoder(self) -> Encoder:
        sizes = self.dimension, self.hidden
        if self.arch == "nnlm":
            return FeedForward(*sizes, self.context)
        if self.arch == "transformer":
            return Transformer(*sizes, self.layers, self.heads, self.context, self.dropout)
        return Recurrent(self.arch, *sizes, self.layers, self.dropout, self.weight_dropout)


class Network(Predictor):
    """Predicts among `size` ids."""

    def __init__(self, shape: Shape, size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(size, shape.dimension)
        nn.init.normal_(self.embedding.weight, std=EMBEDDING_SCALE)
        self.encoder = shape.encoder()
        self.projection = nn.Linear(self.encoder.output_size, shape.dimension)
        self.bias = nn.Parameter(torch.zeros(size))
        self.dropout, self.word_dropout = SequenceDropout(shape.dropout), shape.word_dropout

    def start(self, lanes: int) -> State:
        return [self.bias.new_zeros(lanes, *shape) for shape in self.encoder.state_shapes()]

    def read(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        return self._encode(inputs, self.embedding(inputs), state)

    def logits(self, features: Tensor) -> Tensor:
        weight, parts = self.embedding.weight, torch.get_num_threads()
        if len(features) > 1 or parts == 1 or weight.numel() < _WORTH_SHARING:
            return linear(features, weight, self.bias)
        # For a single row the BLAS may use one thread, but torch shares out a batch of products.
        even = len(weight) - len(weight) % parts
        blocks = weight[:even].view(parts, -1, weight.shape[1])
        shared = torch.bmm(features.expand(parts, -1, -1), blocks.mT).view(1, -1)
        return torch.cat([shared, linear(features, weight[even:])], dim=1).add_(self.bias)

    def log_probabilities(self, features: Tensor, targets: Tensor) -> Tensor:
        rows = max(64, _LOGITS_AT_ONCE // len(self.bias))
        pieces = zip(features.split(rows), targets[:, None].split(rows), strict=True)
        scores = [
            self.logits(f).log_softmax(1, dtype=torch.float32).gather(1, t) for f, t in pieces
        ]
        return torch.cat(scores)[:, 0]

    def forward(
        self, inputs: Tensor, state: State, scored: Tensor, candidates: Candidates
    ) -> tuple[Tensor, State]:
        """The training loss at the places where `scored` is true, and the next state."""
        # One lookup for both uses, because each would fill a gradient as large as the table.
        rows = self.embedding(torch.cat([inputs.flatten(), candidates.ids]))
        embedded, weights = rows.split([inputs.numel(), len(candidates.ids)])
        features, state = self._encode(inputs, embedded.unflatten(0, inputs.shape), state)
        features = features.flatten(0, 1) if scored.all() else features[scored]
        return sampled_loss(features, weights, self.bias[candidates.ids], candidates), state

    def _encode(self, inputs: Tensor, embedded: Tensor, state: State) -> tuple[Tensor, State]:
        if self.training and self.word_dropout:
            kept = dropout_mask(self.word_dropout, (len(self.bias), 1), like=embedded)
            embedded = embedded * kept[inputs]
        outputs, state = self.encoder(self.dropout(embedded), state)
        return self.projection(self.dropout(outputs)), state
