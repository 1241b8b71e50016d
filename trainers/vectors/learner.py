"""What word2vec and GloVe share in training: their weights, their threads and their defaults."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pipeline import Corpus, SettingError, Vocabulary, Workers
from trainers.batches.context_sampler import check_window
from trainers.batches.order import Order, derive_key
from trainers.saved import Arrays
from trainers.training import Learner, Rate, Report, TrainingError
from trainers.training.checks import check_positive
from trainers.vectors.simd import Matrix

MAX_DIMENSION = 2048
NOTHING_TO_LEARN = (
    "No record has two words of the vocabulary, so there is nothing to learn from. "
    "Lower min_count (--min-count), or use longer records."
)
_SMALL_CORPUS_WORDS = 200_000


@dataclass(frozen=True, kw_only=True)
class VectorSettings:
    """None lets the size of the corpus decide."""

    dimension: int = 100
    window: int = 5
    epochs: int | None = None
    min_count: int | None = None
    max_words: int | None = None
    column: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_positive(epochs=self.epochs, min_count=self.min_count, max_words=self.max_words)
        check_window(self.window)
        if not 1 <= self.dimension <= MAX_DIMENSION:
            raise SettingError(
                f"dimension must be from 1 to {MAX_DIMENSION}, not {self.dimension}."
            )
        if self.column not in (None, "terms", "tokens"):
            raise SettingError(f"column must be terms or tokens, not {self.column!r}.")

    def identity(self, corpus: Corpus) -> Any:
        return [corpus.identity, corpus.tokenizer().to_json(), asdict(self)]

    def vocabulary(self, corpus: Corpus) -> Vocabulary:
        is_small = corpus.index.tokens.sum() < _SMALL_CORPUS_WORDS
        min_count = self.min_count or (2 if is_small else 5)
        vocabulary = corpus.vocabulary(self.column, min_count=min_count, max_size=self.max_words)
        if len(vocabulary) < 2:
            raise SettingError(
                f"Fewer than two words occur {min_count} or more times. "
                "Lower min_count (--min-count), or use more text."
            )
        return vocabulary

    def epoch_count(self, vocabulary: Vocabulary, usual: int) -> int:
        """A small corpus needs more passes to make the same number of updates."""
        enough = round(usual * (10_000_000 / vocabulary.counts.sum()) ** 0.5)
        return self.epochs or min(max(enough, usual), 100)


class VectorLearner(Learner):
    """Threads each take a whole group of `order`, and update shared weights without locks."""

    def __init__(
        self,
        order: Order,
        settings: VectorSettings,
        input_rows: int,
        words: int,
        workers: int | None,
    ) -> None:
        self.order, self.steps_per_epoch, self._workers = order, order.batches, workers
        self.inputs = Matrix.zeros(input_rows, settings.dimension)
        self.outputs = Matrix.zeros(words, settings.dimension)
        self._arrays = {
            "inputs": self.inputs.padded[:, : settings.dimension],
            "outputs": self.outputs.padded[:, : settings.dimension],
        }
        self._randomize("inputs")

    @abstractmethod
    def _train_group(self, epoch: int, number: int, rate: Rate) -> Report: ...

    def train(self, epoch: int, start: int, rate: Rate) -> Iterator[Report]:
        # Other threads work on during a checkpoint, so a resumed run repeats a few of their groups.
        groups = range(-(-start // self.order.group_batches), self.order.groups)
        return self._map(lambda number: self._train_group(epoch, number, rate), groups)

    def state(self) -> Arrays:
        return self._arrays

    def restore(self, state: Arrays) -> None:
        for name, array in state.items():
            self._arrays[name][:] = array

    def result(self) -> Arrays:
        """The trained weights, without their padding."""
        weights = {name: np.ascontiguousarray(array) for name, array in self.state().items()}
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise TrainingError("Training diverged. Try a lower learning rate.")
        return weights

    def _map(self, work: Callable[[int], Report], groups: Iterable[int]) -> Iterator[Report]:
        with closing(Workers(self._workers)) as workers:
            yield from workers.map(work, groups)

    def _randomize(self, name: str) -> None:
        weights = self._arrays[name]
        random = np.random.default_rng(derive_key(self.order.seed, name))
        for start in range(0, len(weights), 4096):
            part = weights[start : start + 4096]
            part[:] = (2 * random.random(part.shape, np.float32) - 1) / weights.shape[1]
