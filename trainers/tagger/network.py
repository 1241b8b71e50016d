"""The BiLSTM-CRF of Lample et al. (2016), with affixes and shapes as its character features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from trainers.encoders.base import Dropout
from trainers.encoders.bidirectional import Bidirectional
from trainers.supervised.crf import Trellis, batch_loss, best_paths
from trainers.tagger.words import FEATURES, Lexicon
from trainers.training.checks import check_not_negative, check_positive, check_share

_EMBEDDING_SCALE = 0.1
_PAIR_SIZE, _PAIR_PRIME = 32, 1_000_003
_RARE = 1.0  # A feature seen n times is hidden with a chance of _RARE / (_RARE + n) more.


@dataclass(frozen=True, kw_only=True)
class Shape:
    dimension: int
    hidden: int
    layers: int
    dropout: float
    word_dropout: float
    #: Hashed embeddings for pairs of neighbouring tokens, which help where tokens are characters.
    pairs: int

    def __post_init__(self) -> None:
        check_positive(dimension=self.dimension, hidden=self.hidden, layers=self.layers)
        check_not_negative(pairs=self.pairs)
        check_share(dropout=self.dropout, word_dropout=self.word_dropout)


class Network(nn.Module):
    """Takes each token as its row from `Lexicon.rows`.

    Word vectors stay as they are, so words that training never saw lie among those that it did.
    """

    vectors: Tensor
    legal: Tensor
    keep_chances: Tensor

    def __init__(self, shape: Shape, lexicon: Lexicon, vectors: Tensor, legal: Tensor) -> None:
        super().__init__()
        self.shape, size, features = shape, shape.dimension, len(lexicon.features)
        self.spelling = nn.EmbeddingBag(features + 1, size, mode="sum")
        self.pairs = nn.Embedding(shape.pairs, _PAIR_SIZE) if shape.pairs else None
        for table in self.parameters():
            nn.init.normal_(table, std=_EMBEDDING_SCALE)
        self.meaning = nn.Linear(2 * vectors.shape[1], size) if vectors.shape[1] else None
        size += size * bool(self.meaning) + 2 * _PAIR_SIZE * bool(self.pairs)
        self.encoder = Bidirectional("lstm", size, shape.hidden, shape.layers, shape.dropout)
        self.dropout = Dropout(shape.dropout)
        self.output = nn.Linear(self.encoder.output_size, len(legal) - 1)
        self.transitions = nn.Parameter(torch.zeros_like(legal))
        counts = torch.from_numpy(np.append(lexicon.features.counts, 0)).float()
        rare = _RARE if shape.word_dropout else 0
        keep_chances = (1 - shape.word_dropout) * counts / (rare + counts).clamp(min=1)
        fixed = {"vectors": vectors, "legal": legal, "keep_chances": keep_chances}
        for name, tensor in fixed.items():
            self.register_buffer(name, tensor, persistent=False)

    def forward(self, rows: Tensor, lengths: Tensor) -> Tensor:
        """The score of each tag at each token."""
        features = rows[..., :FEATURES]
        is_shown = self.keep_chances[features] > self._draws(features)
        flat = features.flatten(0, 1), None, is_shown.flatten(0, 1).float()
        parts = [self.spelling(*flat).unflatten(0, rows.shape[:2])]
        if self.meaning:
            vectors = nn.functional.embedding(rows[..., FEATURES:], self.vectors).float()
            parts.append(self.meaning(vectors.flatten(2)).float())
        if self.pairs:
            parts += self._pairs(self.pairs, rows[..., 0])
        hidden = self.encoder(self.dropout(torch.cat(parts, dim=2)), lengths)
        return self.output(self.dropout(hidden)).float()

    def loss(self, rows: Tensor, lengths: Tensor, tags: Tensor) -> Tensor:
        """The negative log likelihood of the tags, summed over the sentences."""
        return CrfLoss.apply(self(rows, lengths), self.transitions + self.legal, tags, lengths)

    @torch.no_grad()
    def decode(self, rows: Tensor, lengths: np.ndarray) -> np.ndarray:
        """The likeliest legal tags."""
        scores = self(rows, torch.from_numpy(lengths).to(rows.device))
        transitions = (self.transitions + self.legal).numpy(force=True)
        return best_paths(scores.numpy(force=True), lengths, transitions)

    def _pairs(self, table: nn.Embedding, words: Tensor) -> list[Tensor]:
        """Each token with the one before, and with the one after. An edge is like padding."""
        words = nn.functional.pad(words, (1, 1), value=len(self.keep_chances) - 1)
        ids = (words[:, :-1] * _PAIR_PRIME + words[:, 1:]) % self.shape.pairs
        pairs = table(ids) * (self._draws(ids) < 1 - self.shape.dropout)[..., None]
        return [pairs[:, :-1], pairs[:, 1:]]

    def _draws(self, like: Tensor) -> Tensor:
        return (torch.rand if self.training else torch.zeros)(like.shape, device=like.device)


class CrfLoss(torch.autograd.Function):
    """The compiled loss, which finds its gradients on the way."""

    @staticmethod
    def forward(
        context: Any, scores: Tensor, transitions: Tensor, tags: Tensor, lengths: Tensor
    ) -> Tensor:
        gradient = scores.numpy(force=True).copy()
        trellis = Trellis.of(transitions.numpy(force=True), scores.shape[1])
        loss = batch_loss(gradient, tags.numpy(force=True), lengths.numpy(force=True), trellis)
        context.save_for_backward(*map(scores.new_tensor, (gradient, trellis.step_gradient)))
        return scores.new_tensor(loss)

    @staticmethod
    def backward(context: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        return *(outer * gradient for gradient in context.saved_tensors), None, None
