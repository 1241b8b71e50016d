"""Trains a recurrent or Transformer classifier by autograd."""

import math
from typing import TYPE_CHECKING, Any, Self

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from pipeline import SettingError, check_choice
from trainers.batches.sequences import SequenceBatch, SequenceDataset
from trainers.classifier.data import Labelled
from trainers.classifier.network import COLUMNS, Reader
from trainers.encoders.pretrained import start_from
from trainers.supervised.settings import Settings, epochs_for, neural_defaults
from trainers.training.autograd import Optimization, TorchLearner
from trainers.training.checks import check_positive, pick
from trainers.training.hardware import choose_device

if TYPE_CHECKING:
    from trainers.vectors.model import WordVectors

_RATES = {"lstm": 4e-3, "gru": 4e-3, "rnn": 2e-3, "transformer": 2e-3}
_MOST_WORDS = 100_000
_FEW_RECORDS = 1000


def network_defaults(
    arch: str, data: Labelled, vectors: "WordVectors | None", given: Settings
) -> Settings:
    records = len(data.train)
    by_character = (data.is_chinese and vectors is None) or "tokens" not in data.train.columns
    dimension = 128 if vectors is None else vectors.dimension
    if vectors is not None and given.get("dimension", dimension) != dimension:
        raise SettingError(f"These vectors need a model of dimension {dimension}.")
    defaults = neural_defaults(records, epochs_for(records, 30_000, 6, 40), _RATES[arch], given)
    defaults |= {
        "unit": "char" if by_character else "word",
        "min_count": 1 if records < _FEW_RECORDS or vectors is not None else 2,
        "dimension": dimension,
        "hidden": 128,
        "layers": 1,
        "dropout": 0.3,
        "word_dropout": 0.1,
        "max_length": 512,
    }
    if arch == "transformer":
        heads = math.gcd(4, given.get("dimension", dimension))
        defaults |= {"layers": 2, "heads": heads, "hidden": 256}
    return defaults


class NetworkLearner(TorchLearner[SequenceBatch]):
    def __init__(
        self, data: Labelled, reader: Any, batches: SequenceDataset, settings: Settings, device: str
    ) -> None:
        optimization = pick(Optimization, settings)
        super().__init__(reader.module, batches, optimization, choose_device(device))
        self.data, self.reader = data, reader
        self._class_weights = torch.from_numpy(data.class_weights).to(self.device)

    @classmethod
    def from_scratch(
        cls, vectors: "WordVectors | None", data: Labelled, settings: Settings, device: str
    ) -> Self:
        unit, min_count = settings["unit"], settings["min_count"]
        check_choice("unit", unit, COLUMNS)
        check_positive(min_count=min_count)
        vocabulary = data.train.vocabulary(COLUMNS[unit], min_count, _MOST_WORDS)
        if not len(vocabulary):
            raise SettingError(f"No {unit} of the corpus reaches min_count={min_count}. Lower it.")
        reader = Reader(settings, vocabulary, len(data.labels))
        if vectors is not None:
            start_from(vectors, vocabulary, reader.module.embedding.weight.data)
        batches = SequenceDataset(
            data.train,
            settings["batch_size"],
            column=COLUMNS[unit],
            vocabulary=vocabulary,
            labels=data.labels,
            bucket=True,
            max_length=settings["max_length"],
            seed=settings["seed"],
        )
        return cls(data, reader, batches, settings, device)

    def scores(self, batch: SequenceBatch) -> Tensor:
        return self.model(batch.ids, batch.lengths)

    def loss(self, batch: SequenceBatch) -> tuple[Tensor, int]:
        assert batch.labels is not None
        scores, count = self.scores(batch), int((batch.labels >= 0).sum())
        total = cross_entropy(scores, batch.labels, self._class_weights, reduction="sum")
        return total / max(count, 1), count

    def held_out_loss(self) -> float | None:
        return self.data.error((self.reader.scores(b), labels) for b, labels in self.data.held_out)
