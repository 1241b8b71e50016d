"""Classifies texts with a pretrained encoder. A text's scores are the mean of its windows'."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from trainers.batches.sequences import SequenceBatch, SequenceDataset
from trainers.classifier.data import Labelled
from trainers.classifier.network_learner import NetworkLearner
from trainers.pretrained.encoder import Encoder
from trainers.pretrained.files import ModelFiles
from trainers.saved import Arrays, SavedModel
from trainers.supervised.settings import Settings


class PieceReader:
    column = "text"

    def __init__(self, module: Encoder) -> None:
        self.module = module

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        return cls(Encoder.from_saved(saved, per_word=False))

    def contents(self) -> tuple[Arrays, dict[str, Any]]:
        return self.module.contents()

    @torch.no_grad()
    def scores(self, batch: pa.RecordBatch) -> np.ndarray:
        return self.read(batch["text"].to_pylist()).numpy(force=True)

    def read(self, texts: Sequence[str]) -> Tensor:
        pieces, longest = self.module.pieces, self.module.max_length
        windows = [pieces.text_windows(ids, longest) for ids in pieces.of_texts(texts)]
        scores = self.module([window for own in windows for window in own])
        if len(scores) == len(texts):
            return scores
        return torch.stack([own.mean(dim=0) for own in scores.split(list(map(len, windows)))])


class FineTuner(NetworkLearner):
    """The loader serves each text as its characters, which the encoder cuts in its own way."""

    reader: PieceReader

    @classmethod
    def of_files(cls, files: ModelFiles, data: Labelled, settings: Settings, device: str) -> Self:
        encoder = Encoder.to_train(files, data.labels.words, settings, per_word=False)
        size, seed = settings["batch_size"], settings["seed"]
        batches = SequenceDataset(data.train, size, column="text", labels=data.labels, seed=seed)
        return cls(data, PieceReader(encoder), batches, settings, device)

    def scores(self, batch: SequenceBatch) -> Tensor:
        spell = self.batches.vocabulary.words.__getitem__
        rows = zip(batch.ids.tolist(), batch.lengths.tolist(), strict=True)
        return self.reader.read(["".join(map(spell, ids[:length])) for ids, length in rows])
