"""The tagger that is trained from scratch: a network with its lexicon."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor

from pipeline import Vocabulary
from trainers.batches.sequences import SequenceBatch
from trainers.saved import Arrays, SavedModel
from trainers.supervised.padding import padded_batches
from trainers.supervised.settings import Settings
from trainers.tagger.network import Network, Shape
from trainers.tagger.words import Lexicon
from trainers.training.autograd import to_arrays, to_tensors
from trainers.training.checks import check_positive, pick
from trainers.training.hardware import seeded

if TYPE_CHECKING:
    from trainers.vectors.model import WordVectors


class Reader:
    def __init__(
        self, lexicon: Lexicon, vectors: np.ndarray, legal: np.ndarray, settings: Settings
    ) -> None:
        self.lexicon = lexicon
        fixed = map(torch.from_numpy, (vectors, legal))
        with seeded(torch.device("cpu"), settings["seed"]):
            self.module = Network(pick(Shape, settings), lexicon, *fixed).eval()

    @classmethod
    def to_train(
        cls, words: Vocabulary, vectors: "WordVectors | None", legal: np.ndarray, settings: Settings
    ) -> Self:
        check_positive(min_count=settings["min_count"])
        lexicon = Lexicon.learn(words, settings["min_count"], vectors)
        return cls(lexicon, _standardised(vectors, len(lexicon.pretrained)), legal, settings)

    @classmethod
    def from_saved(cls, saved: SavedModel, legal: np.ndarray) -> Self:
        arrays, vocabularies = dict(saved.arrays), saved.documents["vocabulary"]
        lexicon = Lexicon(**{name: Vocabulary(**each) for name, each in vocabularies.items()})
        reader = cls(lexicon, arrays.pop("vectors"), legal, saved.settings)
        reader.module.load_state_dict(to_tensors(arrays))
        return reader

    def contents(self) -> tuple[Arrays, dict[str, Any]]:
        vocabularies = {name: each.to_json() for name, each in vars(self.lexicon).items()}
        arrays = to_arrays(self.module.state_dict() | {"vectors": self.module.vectors})
        return arrays, {"vocabulary": vocabularies}

    def table(self, words: list[str]) -> Tensor:
        return torch.from_numpy(self.lexicon.rows(words)).to(self.module.legal.device)

    def loss(self, table: Tensor, batch: SequenceBatch, classes: Tensor) -> Tensor:
        return self.module.loss(table[batch.ids.clamp(max=len(table) - 1)], batch.lengths, classes)

    def paths(self, table: Tensor, ids: np.ndarray, offsets: np.ndarray) -> list[list[int]]:
        paths: list[list[int]] = [[] for _ in offsets[1:]]
        for numbers, padded, sizes in padded_batches(ids, offsets, len(table) - 1):
            found = self.module.decode(table[padded], sizes).tolist()
            for number, path, size in zip(numbers.tolist(), found, sizes.tolist(), strict=True):
                paths[number] = path[:size]
        return paths


def _standardised(vectors: "WordVectors | None", count: int) -> np.ndarray:
    """The first `count` vectors, centred and scaled, and a row of zeros for the other words."""
    if vectors is None:
        return np.zeros((1, 0), np.float16)
    rows = vectors.unit_vectors[:count] - vectors.unit_vectors[:count].mean(axis=0)
    return np.pad(rows * (0.5 / (rows.std() or 1)), ((0, 1), (0, 0))).astype(np.float16)
