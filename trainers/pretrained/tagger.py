"""Tags words with a pretrained encoder. A word's first piece carries its tag."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from trainers.batches.sequences import SequenceBatch
from trainers.pretrained.encoder import Encoder
from trainers.pretrained.files import ModelFiles
from trainers.saved import Arrays, SavedModel
from trainers.supervised.crf import best_paths
from trainers.supervised.settings import Settings
from trainers.tagger.tagset import TagSet


class PieceTagger:
    """`legal` is 0 or -inf for each step from one class to the next."""

    def __init__(self, module: Encoder, legal: np.ndarray) -> None:
        self.module, self.legal = module, legal

    @classmethod
    def to_train(cls, files: ModelFiles, tagset: TagSet, settings: Settings) -> Self:
        return cls(Encoder.to_train(files, tagset.classes, settings, per_word=True), tagset.legal)

    @classmethod
    def from_saved(cls, saved: SavedModel, legal: np.ndarray) -> Self:
        return cls(Encoder.from_saved(saved, per_word=True), legal)

    def table(self, words: list[str]) -> list[list[int]]:
        return self.module.pieces.of_words(words)

    def loss(self, table: list[list[int]], batch: SequenceBatch, classes: Tensor) -> Tensor:
        pairs = zip(batch.ids.tolist(), batch.lengths.tolist(), strict=True)
        scores = self._scores(table, [ids[:length] for ids, length in pairs])
        return cross_entropy(scores, classes[batch.mask], reduction="sum")

    @torch.no_grad()
    def paths(self, table: list[list[int]], ids: np.ndarray, offsets: np.ndarray) -> list[Any]:
        edges = list(pairwise(offsets.tolist()))
        scores = self._scores(table, [ids[a:b].tolist() for a, b in edges]).numpy(force=True)
        return [
            best_paths(scores[None, a:b], np.array([b - a]), self.legal)[0].tolist()
            for a, b in edges
        ]

    def contents(self) -> tuple[Arrays, dict[str, Any]]:
        return self.module.contents()

    def _scores(self, table: list[list[int]], sentences: Sequence[list[int]]) -> Tensor:
        cut, longest = self.module.pieces.word_windows, self.module.max_length
        return self.module([w for ids in sentences for w in cut([table[i] for i in ids], longest)])
