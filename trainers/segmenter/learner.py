"""Trains the segmenter's linear CRF by AdaGrad, a sentence at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pipeline import Corpus, SegmenterWeights, gold_words, inline, kernel, prefetch
from trainers.batches.order import below, derive_key, draw, shuffle
from trainers.saved import Arrays
from trainers.supervised.crf import Trellis, legal_transitions, sentence_loss
from trainers.training import Learner, Rate, Report

_STATES, _REACH = len(SegmenterWeights.TAGS), SegmenterWeights.REACH
_ROW = _STATES * _REACH
_MOST_ROWS = 1 << 20
# Leaving out the rows below this size makes a model several times smaller, and no worse.
_LEAST_WEIGHT = 0.03


class _Model(NamedTuple):
    table: np.ndarray
    #: Each row's sum of squared gradients.
    squares: np.ndarray


class SegmenterLearner(Learner):
    """A step is one stored batch of the corpus, whose sentences are shuffled.

    Dropping features at random makes the others stand in for them, as they must for new words.
    """

    def __init__(
        self,
        corpus: Corpus,
        learning_rate: float,
        dropout: float,
        seed: int,
        error: Callable[[SegmenterWeights], float | None],
    ) -> None:
        self._corpus, self._error = corpus, error
        self._learning_rate, self._dropout, self._seed = learning_rate, dropout, seed
        self._batches = np.flatnonzero(corpus.index.tokens)
        self.steps_per_epoch = len(self._batches)
        rows = min(1 << (32 * int(corpus.index.tokens.sum())).bit_length(), _MOST_ROWS)
        self._model = _Model(np.zeros((rows, _ROW), np.float32), np.ones(rows, np.float32))
        self._transitions = legal_transitions(SegmenterWeights.TAGS)

    def train(self, epoch: int, start: int, rate: Rate) -> Iterator[Report]:
        batches = self._batches.copy()
        shuffle(batches, derive_key(self._seed, "batches", epoch))
        for step in range(start, len(batches)):
            words = gold_words(self._corpus.read_batch(batches[step]))
            rows, states, runs = SegmenterWeights.examples(words, len(self._model.table))
            order, key = np.arange(len(runs) - 1), derive_key(self._seed, "runs", epoch, step)
            shuffle(order, key)
            longest = int(np.diff(runs).max(initial=0))
            scratch = np.empty((longest + _REACH, _STATES), np.float32)
            trellis = Trellis.of(self._transitions, longest)
            pace = self._learning_rate * rate(step)
            examples = rows, states, runs, order
            loss = _train(
                self._model,
                *examples,
                pace,
                self._dropout,
                key + 1,
                scratch,
                scratch.ravel(),
                trellis,
            )
            yield Report(1, loss, len(states))

    def validate(self) -> float | None:
        return self._error(self.result())

    def result(self) -> SegmenterWeights:
        return SegmenterWeights.rounded(self._model.table, _LEAST_WEIGHT)

    def state(self) -> Arrays:
        return self._model._asdict()

    def restore(self, state: Arrays) -> None:
        self._model = _Model(**{name: array.copy() for name, array in state.items()})


@kernel(fastmath={"reassoc", "contract"})
def _train(
    model: _Model,
    rows: np.ndarray,
    states: np.ndarray,
    runs: np.ndarray,
    order: np.ndarray,
    rate: float,
    dropout: float,
    key: int,
    scores: np.ndarray,
    votes: np.ndarray,
    trellis: Trellis,
) -> float:
    """`votes` is `scores`, flat. Row `i + 1` is unit `i`'s, so its votes start at row `i`."""
    table, squares = model
    loss, threshold, boost = 0.0, int(256 * dropout), np.float32(1 / (1 - dropout))
    for run in order:
        first, count = runs[run], runs[run + 1] - runs[run]
        _clear(scores, 0, count + _REACH)
        for i in range(count):
            bits = draw(key, first + i)
            for template in range(rows.shape[1]):
                prefetch(table, _ROW * rows[min(first + i + 8, len(rows) - 1), template])
                row = rows[first + i, template]
                prefetch(squares, row)
                weight = boost * np.float32(_is_kept(bits, template, threshold))
                for at in range(_ROW):
                    votes[_STATES * i + at] += weight * table[row, at]
        loss += sentence_loss(scores[1 : count + 1], states[first : first + count], trellis)
        _clear(scores, 0, 1)
        _clear(scores, count + 1, count + _REACH)
        for i in range(count):
            square = np.float32(0)
            for at in range(_ROW):
                square += votes[_STATES * i + at] ** 2
            if square < 1e-6:
                continue
            bits = draw(key, first + i)
            for template in range(rows.shape[1]):
                if _is_kept(bits, template, threshold):
                    row = rows[first + i, template]
                    squares[row] += square
                    step = np.float32(rate) / np.sqrt(squares[row])
                    for at in range(_ROW):
                        table[row, at] -= step * votes[_STATES * i + at]
    return loss


@inline
def _is_kept(bits: np.uint64, template: int, threshold: int) -> bool:
    return below(bits << np.uint64(8 * template), 256) >= threshold


@inline
def _clear(scores: np.ndarray, first: int, last: int) -> None:
    for row in range(first, last):
        for state in range(_STATES):
            scores[row, state] = 0
