"""Trains a language model on a corpus."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pipeline import Corpus, SettingError, Vocabulary, check_choice
from trainers.batches.windows import WindowDataset
from trainers.encoders.pretrained import start_from
from trainers.generator.cache import with_cache
from trainers.generator.defaults import ARCHITECTURES, MAX_VOCABULARY, choose_settings
from trainers.generator.learner import GeneratorLearner, target_counts
from trainers.generator.model import KIND, Generator
from trainers.generator.network import Network, Shape
from trainers.generator.ngram import KneserNey
from trainers.generator.predictor import Predictor
from trainers.generator.recutting import came_with_tokens
from trainers.generator.scoring import score_running_text
from trainers.generator.softmax import CandidateSampler
from trainers.generator.text import COLUMNS, Codec
from trainers.training import Epoch, Plan, Ranks, RunFolder, fit
from trainers.training.autograd import Optimization
from trainers.training.checks import check_not_negative, check_positive, pick
from trainers.training.hardware import choose_device, memory_errors, seeded, threads
from trainers.training.holdout import hold_out, open_corpus
from trainers.vectors.model import WordVectors

log = logging.getLogger("trainers")

_MAX_COUNTED_TOKENS = 120_000_000
_SIZES = ("batch_size", "window", "dimension", "hidden", "layers", "context", "cache", "order")


def train_generator(
    corpus: Corpus | str | Path,
    out: str | Path | None = None,
    *,
    valid: Corpus | str | Path | None = None,
    arch: str = "lstm",
    unit: str = "word",
    min_count: int = 1,
    max_words: int = MAX_VOCABULARY,
    vectors: WordVectors | str | Path | None = None,
    functions: Sequence[Any] = (),
    device: str = "auto",
    workers: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Generator:
    """Train a language model, and save it in the folder `out`. A killed run resumes there,
    and a finished one is not repeated.

    docs/generators.md lists the `settings`. Those left out are chosen to fit the corpus.
    """
    check_choice("arch", arch, ARCHITECTURES)
    check_choice("unit", unit, COLUMNS)
    check_positive(min_count=min_count, max_words=max_words, workers=workers)
    where = choose_device(device)
    data = _Data.prepare(open_corpus(corpus), valid, unit, min_count, max_words, functions)
    given = {name: value for name, value in settings.items() if value is not None}
    if isinstance(vectors, str | Path):
        vectors = WordVectors.load(vectors)
    if vectors is not None and (
        arch == "ngram" or given.setdefault("dimension", vectors.dimension) != vectors.dimension
    ):
        raise SettingError(f"These vectors need a neural model of dimension {vectors.dimension}.")
    settings = choose_settings(arch, unit, data.tokens, len(data.codec.vocabulary), given)
    settings = {"arch": arch, "unit": unit, "given_tokens": data.codec.given_tokens, **settings}
    identity = {
        "corpora": [data.train.identity, None if data.valid is None else data.valid.identity],
        "tokenizer": data.codec.tokenizer.to_json(),
        "words": len(data.codec.vocabulary),
        "vectors": None if vectors is None else vectors.identity,
        "settings": settings | {"checkpoint_seconds": None},
    }
    if arch != "ngram":
        pick(Plan, settings), pick(Optimization, settings)  # A wrong setting leaves no folder.
    sizes = [name for name in _SIZES if name in settings]
    with RunFolder(out, alone=arch == "ngram") as folder, threads(workers), memory_errors(*sizes):
        if saved := folder.finished(KIND, identity):
            return Generator.from_saved(saved, functions)
        if arch == "ngram":
            module, history = _count_ngrams(data, settings["order"])
        else:
            plan, learner = pick(Plan, settings), _make_learner(data, settings, vectors, where)
            history = fit(learner, plan, folder, identity, progress)
            module = with_cache(learner.network, settings["cache"])
        generator = Generator(module.cpu(), data.codec, settings, history)
        generator.write(folder)
    return generator


@dataclass
class _Data:
    train: Corpus
    valid: Corpus | None
    codec: Codec
    tokens: int  # Of `train`, with end marks.

    @classmethod
    def prepare(
        cls,
        corpus: Corpus,
        valid: Corpus | str | Path | None,
        unit: str,
        min_count: int,
        max_words: int,
        functions: Sequence[Any],
    ) -> "_Data":
        column = COLUMNS[unit]
        if column not in corpus.columns:
            raise SettingError(
                "The corpus has no words. Build it with Segment, or use --unit char."
            )
        train, held_out = hold_out(corpus, valid, int(corpus.vocabulary(column).counts.sum()))
        every = train.vocabulary(column)
        size = min(max_words, int((every.counts >= min_count).sum()))
        if not size:
            raise SettingError(f"No {unit} of the corpus reaches min_count={min_count}. Lower it.")
        vocabulary = Vocabulary(every.words[:size], every.counts[:size])
        tokens = int(every.counts.sum()) + len(train)
        log.info(
            "Training on %s tokens. The vocabulary keeps %s of %s kinds, so %.1f%% are unknown.",
            *(f"{number:,}" for number in (tokens, size, len(every))),
            100 * every.counts[size:].sum() / tokens,
        )
        tokenizer = corpus.tokenizer(functions)
        is_given = unit == "word" and came_with_tokens(corpus, tokenizer)
        return cls(train, held_out, Codec(unit, vocabulary, tokenizer, is_given), tokens)

    def loss(self, module: Predictor, corpus: Corpus | None, ranks: Ranks) -> float | None:
        if corpus is None:
            return None
        records = self.codec.encode_corpus(corpus)
        return score_running_text(module, records, self.codec.special, ranks).loss


def _count_ngrams(data: _Data, order: int) -> tuple[Predictor, list[Epoch]]:
    if order < 2:
        raise SettingError(f"order must be 2 or more, not {order}.")
    if data.tokens > _MAX_COUNTED_TOKENS:
        raise SettingError(
            f"N-grams are counted in memory, for at most {_MAX_COUNTED_TOKENS:,} tokens. "
            f"This corpus has {data.tokens:,}: use a part of it, or another architecture."
        )
    started, codec = time.monotonic(), data.codec
    batches = map(codec.encode_batch, data.train.batches([COLUMNS[codec.unit]]))
    ids = np.concatenate([[codec.special.end], *batches], dtype=np.int32)
    module = KneserNey.count(ids, codec.special.end + 1, order)
    training, valid = (data.loss(module, each, Ranks()) for each in (data.train, data.valid))
    assert training is not None
    return module, [Epoch(1, training, valid, time.monotonic() - started)]


def _make_learner(
    data: _Data, settings: dict[str, Any], vectors: WordVectors | None, device: torch.device
) -> GeneratorLearner:
    shape, optimization = pick(Shape, settings), pick(Optimization, settings)
    lanes, window, samples = (settings[name] for name in ("batch_size", "window", "samples"))
    check_positive(batch_size=lanes, window=window, samples=samples)
    check_not_negative(cache=settings["cache"])
    vocabulary, column = data.codec.vocabulary, COLUMNS[data.codec.unit]
    batches = WindowDataset(
        data.train, lanes, window, column=column, vocabulary=vocabulary, seed=optimization.seed
    )
    counts = target_counts(batches, len(data.train))
    with seeded(torch.device("cpu"), optimization.seed):
        network = Network(shape, len(counts))
    network.bias.data = (counts / counts.sum()).log()  # It starts as the unigram model.
    if vectors is not None:
        start_from(vectors, vocabulary, network.embedding.weight.data)
    own_targets = lanes * window // batches.world_size
    sampler = CandidateSampler(counts.to(device), samples, own_targets)
    model = with_cache(network, settings["cache"])
    validation = partial(data.loss, model, data.valid)
    return GeneratorLearner(network, batches, optimization, device, sampler, validation)
