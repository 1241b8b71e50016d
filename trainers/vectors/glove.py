"""`train_glove`: vectors whose dot products fit the logarithms of co-occurrence counts."""

import logging
import math
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pipeline import Corpus, inline, kernel
from trainers.batches.columns import EncodedColumn
from trainers.batches.order import Order
from trainers.training import Plan, Rate, Report, RunFolder, TrainingError, fit
from trainers.training.checks import check_positive
from trainers.training.holdout import open_corpus
from trainers.vectors.cooccurrence import CELL, Spill, count_pairs
from trainers.vectors.learner import NOTHING_TO_LEARN, VectorLearner, VectorSettings
from trainers.vectors.model import WordVectors
from trainers.vectors.simd import Matrix, add, dot, load, prefetch_row, scale, store

log = logging.getLogger("trainers")

_BIAS, _SQUARES, _BIAS_SQUARES = range(3)  # The columns of a word's extras.
_AHEAD = 4


@dataclass(frozen=True, kw_only=True)
class GloveSettings(VectorSettings):
    window: int = 10
    learning_rate: float = 0.05
    max_count: float = 10.0  # Pairs that are rarer than this weigh less.

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive(learning_rate=self.learning_rate, max_count=self.max_count)


def train_glove(
    corpus: Corpus | str | Path,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    progress: bool = False,
    **options: Any,
) -> WordVectors:
    """Train GloVe vectors, and save them in the folder `out`. `options` are `GloveSettings`."""
    corpus, settings = open_corpus(corpus), GloveSettings(**options)
    vocabulary, identity = settings.vocabulary(corpus), settings.identity(corpus)
    with RunFolder(out, alone=True) as folder, closing(Spill(CELL, folder.path)) as cells:
        if model := WordVectors.finished(folder, identity, workers):
            return model
        log.info("Counting the neighbours of %s words.", f"{len(vocabulary):,}")
        column = EncodedColumn(corpus, settings.column or corpus.word_column, vocabulary)
        count_pairs(column, settings.window, cells, folder.path, workers)
        if not cells.size:
            raise TrainingError(NOTHING_TO_LEARN)
        plan = Plan(epochs=settings.epoch_count(vocabulary, usual=15))
        log.info(
            "Fitting %s pairs, %d epochs; nothing is held out.", f"{cells.size:,}", plan.epochs
        )
        learner = GloveLearner(cells, len(vocabulary), settings, workers)
        history = fit(learner, plan, folder, identity, progress)
        result = learner.result()
        weights = {"vectors": result["inputs"] + result["outputs"]}
        used = asdict(settings) | {"algorithm": "glove", "epochs": plan.epochs}
        model = WordVectors(vocabulary, weights, used, None, corpus.tokenizer(), history)
        model.write(folder)
    return model


class GloveLearner(VectorLearner):
    def __init__(
        self, cells: Spill, words: int, settings: GloveSettings, workers: int | None
    ) -> None:
        order = Order(cells.size, 16384, 4096, 32, settings.seed, shuffle=True)
        super().__init__(order, settings, words, words, workers)
        self._cells, self._settings = cells, settings
        self._randomize("outputs")
        self._arrays["extras"] = np.tile(np.array([0, 1, 1], np.float32), (2, words, 1))

    def _train_group(self, epoch: int, number: int, rate: Rate) -> Report:
        group, settings = self.order.group(epoch, number), self._settings
        cells, batches = self._cells.read(group.ranges), self.order.batches_of(group, number)
        weights, loss = (self.inputs, self.outputs, self._arrays["extras"]), 0.0
        for step, items in batches.items():
            step_rate = settings.learning_rate * rate(step)
            loss += glove_step(*weights, cells.take(items), float(settings.max_count), step_rate)
        return Report(len(batches), loss, len(cells))


@kernel
def glove_step(
    inputs: Matrix,
    outputs: Matrix,
    extras: np.ndarray,
    cells: np.ndarray,
    max_count: float,
    rate: float,
) -> float:
    """Fit each cell and its mirror image, and return the sum of their weighted squared errors."""
    loss = 0.0
    for index, cell in enumerate(cells):
        ahead = cells[min(index + _AHEAD, len(cells) - 1)]
        for word in (ahead.first, ahead.second):
            prefetch_row(inputs, word)
            prefetch_row(outputs, word)
        share = math.sqrt(min(cell.count / max_count, 1.0))
        goal, weight = math.log(cell.count), share * math.sqrt(share)  # The power 3/4.
        loss += _fit(inputs, outputs, extras, cell.first, cell.second, goal, weight, rate)
        if cell.first != cell.second:
            loss += _fit(inputs, outputs, extras, cell.second, cell.first, goal, weight, rate)
    return loss


@inline
def _fit(
    inputs: Matrix,
    outputs: Matrix,
    extras: np.ndarray,
    word: int,
    context: int,
    goal: float,
    weight: float,
    rate: float,
) -> float:
    left, right = load(inputs, word), load(outputs, context)
    error = dot(left, right) + extras[0, word, _BIAS] + extras[1, context, _BIAS] - goal
    _descend(inputs, word, extras[0, word], right, weight * error, rate)
    _descend(outputs, context, extras[1, context], left, weight * error, rate)
    return weight * error * error / 2


@inline
def _descend(
    matrix: Matrix, word: int, extras: np.ndarray, partner: Any, slope: float, rate: float
) -> None:
    """AdaGrad with one sum of squares for a whole row, which halves the memory to touch."""
    step = -rate * slope / math.sqrt(extras[_SQUARES])
    store(matrix, word, add(load(matrix, word), scale(partner, step)))
    extras[_BIAS] -= rate * slope / math.sqrt(extras[_BIAS_SQUARES])
    extras[_SQUARES] += (rate * slope) ** 2 * dot(partner, partner) / matrix.padded.shape[1]
    extras[_BIAS_SQUARES] += slope**2
