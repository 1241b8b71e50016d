"""Word2vec's settings, and its training by the fused step."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline import Corpus, SettingError, Vocabulary, check_choice
from trainers.batches.context_sampler import ContextSampler
from trainers.batches.order import derive_key
from trainers.training import Rate, Report
from trainers.training.checks import check_positive, check_share
from trainers.vectors.examples import ALGORITHMS, Examples, examples_from
from trainers.vectors.fused import fused_step
from trainers.vectors.fused_subwords import subword_step
from trainers.vectors.learner import VectorLearner, VectorSettings
from trainers.vectors.noise import MAX_NEGATIVES, Noise
from trainers.vectors.subwords import Lengths, Subwords


@dataclass(frozen=True, kw_only=True)
class Word2VecSettings(VectorSettings):
    algorithm: str = "cbow"
    negatives: int = 5
    sample: float | None = None
    learning_rate: float = 0.05
    subwords: bool = False
    ngrams: Lengths = None
    device: str = "cpu"
    autograd: bool = False  # Train the torch module even on a CPU.

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_positive(learning_rate=self.learning_rate)
        check_share(sample=self.sample)
        if not 1 <= self.negatives <= MAX_NEGATIVES:
            raise SettingError(
                f"negatives must be from 1 to {MAX_NEGATIVES}, not {self.negatives}."
            )
        if self.ngrams is not None and not (self.subwords and 0 < self.ngrams[0] <= self.ngrams[1]):
            raise SettingError("ngrams is the shortest and the longest length, and needs subwords.")

    def sample_share(self, vocabulary: Vocabulary) -> float:
        """The usual threshold would drop most of a tiny corpus, so it is at least ten tokens."""
        usual = min(max(1e-3, 10 / float(vocabulary.counts.sum())), 0.5)
        return usual if self.sample is None else self.sample


class Word2VecLearner(VectorLearner):
    def __init__(
        self,
        corpus: Corpus,
        valid: Corpus | None,
        vocabulary: Vocabulary,
        subwords: Subwords | None,
        settings: Word2VecSettings,
        workers: int | None,
    ) -> None:
        sampler = partial(
            ContextSampler,
            batch_size=self._batch_size(vocabulary),
            window=settings.window,
            sample=settings.sample_share(vocabulary),
            column=settings.column,
            vocabulary=vocabulary,
            seed=settings.seed,
        )
        self.settings = settings
        self._sampler = sampler(corpus)
        self._valid = None if valid is None else sampler(valid)
        self.noise = Noise(vocabulary.counts, settings.negatives, settings.seed)
        self.spelling = None if subwords is None else subwords.spelling(vocabulary.words)
        input_rows = len(vocabulary) + (0 if subwords is None else len(subwords.ngrams))
        super().__init__(self._sampler.order, settings, input_rows, len(vocabulary), workers)

    def validate(self) -> float | None:
        if (valid := self._valid) is None:
            return None
        groups = range(valid.order.groups)
        reports = list(self._map(lambda n: self._run(valid, 0, n, rate=lambda _: 0), groups))
        if not (count := sum(report.count for report in reports)):
            raise SettingError(
                "No record of the validation corpus has two words of the vocabulary."
            )
        return sum(report.loss for report in reports) / count

    def _batch_size(self, vocabulary: Vocabulary) -> int:
        return 16384

    def _train_group(self, epoch: int, number: int, rate: Rate) -> Report:
        return self._run(self._sampler, epoch, number, rate)

    def _run(self, sampler: ContextSampler, epoch: int, number: int, rate: Rate) -> Report:
        group = sampler.order.group(epoch, number)
        pieces, batches = sampler.load(epoch, group), sampler.order.batches_of(group, number)
        loss, count = 0.0, 0
        for step, items in batches.items():
            examples = examples_from(sampler.contexts(pieces, items), self.settings.algorithm)
            targets = len(examples.targets.ids)
            draws = self.noise.draws(targets, derive_key(self.order.seed, "draws", epoch, step))
            loss += self._step(examples, draws, self.settings.learning_rate * rate(step))
            count += targets
        return Report(len(batches), loss, count)

    def _step(self, examples: Examples, draws: np.ndarray, rate: float) -> float:
        work = examples, draws, self.noise.negatives, rate
        if self.spelling is None:
            return fused_step(self.inputs, self.outputs, *work)
        return subword_step(self.inputs, self.outputs, self.spelling, *work)
