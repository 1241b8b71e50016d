"""The classifiers that read a record in order: recurrent ones and the Transformer."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from pipeline import SettingError, Vocabulary, check_choice
from trainers.batches.columns import SpecialIds
from trainers.encoders.base import Dropout
from trainers.encoders.bidirectional import Bidirectional, BidirectionalTransformer
from trainers.saved import Arrays, SavedModel
from trainers.supervised.padding import padded_batches
from trainers.supervised.settings import Settings
from trainers.training.autograd import to_arrays, to_tensors
from trainers.training.checks import check_positive, check_share, pick
from trainers.training.hardware import seeded

COLUMNS = {"word": "tokens", "char": "text"}
_EMBEDDING_SCALE = 0.1


@dataclass(frozen=True, kw_only=True)
class Shape:
    arch: str
    unit: str
    dimension: int
    hidden: int
    layers: int
    heads: int = 1
    dropout: float
    word_dropout: float
    max_length: int

    def __post_init__(self) -> None:
        check_choice("unit", self.unit, COLUMNS)
        sizes = ("dimension", "hidden", "layers", "heads", "max_length")
        check_positive(**{name: getattr(self, name) for name in sizes})
        check_share(dropout=self.dropout, word_dropout=self.word_dropout)
        if self.dimension % self.heads:
            raise SettingError(f"dimension {self.dimension} must be a multiple of heads.")


class Network(nn.Module):
    """Embeddings, an encoder, and a linear layer on the mean and the maximum of its features."""

    def __init__(self, shape: Shape, special: SpecialIds, classes: int) -> None:
        super().__init__()
        self.shape, self.special = shape, special
        self.embedding = nn.Embedding(special.pad + 1, shape.dimension)
        nn.init.normal_(self.embedding.weight, std=_EMBEDDING_SCALE)
        sizes = shape.dimension, shape.hidden, shape.layers
        self.encoder: Bidirectional | BidirectionalTransformer
        if shape.arch == "transformer":
            self.encoder = BidirectionalTransformer(*sizes, shape.heads, shape.dropout / 2)
        else:
            self.encoder = Bidirectional(shape.arch, *sizes, shape.dropout)
        self.dropout = Dropout(shape.dropout)
        self.output = nn.Linear(2 * self.encoder.output_size, classes)

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """Class scores. An empty record is read as one pad."""
        if self.training:
            hidden = torch.rand(ids.shape, device=ids.device) < self.shape.word_dropout
            ids = ids.masked_fill(hidden, self.special.unknown)
        lengths = lengths.clamp(min=1)
        features = self.encoder(self.dropout(self.embedding(ids)), lengths)
        is_padding = (torch.arange(ids.shape[1], device=ids.device) >= lengths[:, None])[..., None]
        mean = features.masked_fill(is_padding, 0).sum(dim=1) / lengths[:, None]
        largest = features.masked_fill(is_padding, -torch.inf).max(dim=1).values
        return self.output(self.dropout(torch.cat([mean, largest], dim=1)))


class Reader:
    """A network with its vocabulary. `module` takes padded ids and their lengths."""

    def __init__(self, settings: Settings, vocabulary: Vocabulary, classes: int) -> None:
        self.shape, self.vocabulary = pick(Shape, settings), vocabulary
        self.column = COLUMNS[self.shape.unit]
        with seeded(torch.device("cpu"), settings["seed"]):
            self.module = Network(self.shape, SpecialIds.after(vocabulary), classes).eval()

    @torch.no_grad()
    def scores(self, batch: pa.RecordBatch) -> np.ndarray:
        special, output = self.module.special, self.module.output
        ids, offsets = self.vocabulary.encode(batch[self.column])
        ids = np.where(ids < 0, special.unknown, ids)
        scores = np.empty((len(batch), output.out_features), np.float32)
        for rows, *inputs in padded_batches(ids, offsets, special.pad, self.shape.max_length):
            tensors = (torch.from_numpy(array).to(output.weight.device) for array in inputs)
            scores[rows] = self.module(*tensors).float().numpy(force=True)
        return scores

    def contents(self) -> tuple[Arrays, dict[str, Any]]:
        return to_arrays(self.module.state_dict()), {"vocabulary": {"words": self.vocabulary.words}}

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        vocabulary = Vocabulary(saved.documents["vocabulary"]["words"], ())
        reader = cls(saved.settings, vocabulary, len(saved.arrays["output.bias"]))
        reader.module.load_state_dict(to_tensors(saved.arrays))
        return reader
