"""`train_word2vec`: CBOW or skip-gram with negative sampling, with or without subwords."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from pipeline import Corpus, SettingError, Vocabulary
from trainers.training import Plan, RunFolder, TrainingError, fit
from trainers.training.holdout import open_corpus
from trainers.vectors.learner import NOTHING_TO_LEARN
from trainers.vectors.model import WordVectors
from trainers.vectors.subwords import Subwords, mean_rows
from trainers.vectors.word2vec_learner import Word2VecLearner, Word2VecSettings

log = logging.getLogger("trainers")


def train_word2vec(
    corpus: Corpus | str | Path,
    out: str | Path | None = None,
    *,
    valid: Corpus | str | Path | None = None,
    start_from: WordVectors | str | Path | None = None,
    workers: int | None = None,
    progress: bool = False,
    **options: Any,
) -> WordVectors:
    """Train word vectors, and save them in the folder `out`. `options` are `Word2VecSettings`.

    `start_from` continues from other vectors: their words keep their ids, and new words follow.
    With `valid`, each epoch is scored on that corpus and the best is kept. A killed run resumes in
    `out`, and a finished one is not repeated.
    """
    corpus, valid = open_corpus(corpus), None if valid is None else open_corpus(valid)
    earlier = WordVectors.load(start_from) if isinstance(start_from, str | Path) else start_from
    settings = _settings(options, earlier)
    vocabulary = present = settings.vocabulary(corpus)
    if earlier is not None:
        if earlier.tokenizer and earlier.tokenizer.to_json() != corpus.tokenizer().to_json():
            log.warning("The vectors to start from were trained on text prepared in another way.")
        present = _extend(earlier.vocabulary, present, corpus.vocabulary(settings.column))
        vocabulary = _with_earlier_counts(present, earlier.vocabulary)
    plan = Plan(epochs=settings.epoch_count(vocabulary, usual=5))
    identity = [
        settings.identity(corpus),
        None if valid is None else valid.identity,
        None if earlier is None else earlier.identity,
    ]
    with RunFolder(out, alone=True) as folder:
        if model := WordVectors.finished(folder, identity, workers):
            return model
        subwords = Subwords.learn(vocabulary.words, settings.ngrams) if settings.subwords else None
        learner = _learner_class(settings)(corpus, valid, present, subwords, settings, workers)
        if earlier is not None:
            _copy_weights(earlier, learner, subwords)
        log.info(
            "Training %s vectors for %s words on %s tokens, %d epochs; %s.",
            settings.algorithm,
            f"{len(vocabulary):,}",
            f"{present.counts.sum():,}",
            plan.epochs,
            "nothing is held out" if valid is None else "the best on the validation corpus is kept",
        )
        history = fit(learner, plan, folder, identity, progress)
        if not any(epoch.loss for epoch in history):
            raise TrainingError(NOTHING_TO_LEARN)
        weights = learner.result()
        if learner.spelling is None:
            weights["vectors"] = weights.pop("inputs")
        else:
            weights["vectors"] = mean_rows(weights["inputs"], learner.spelling)
        used = asdict(settings) | {"epochs": plan.epochs}
        model = WordVectors(vocabulary, weights, used, subwords, corpus.tokenizer(), history)
        model.write(folder)
    return model


def _settings(options: dict[str, Any], earlier: WordVectors | None) -> Word2VecSettings:
    if earlier is None:
        return Word2VecSettings(**options)
    shape: dict[str, Any] = {
        "dimension": earlier.dimension,
        "subwords": earlier.subwords is not None,
        "ngrams": earlier.subwords and earlier.subwords.lengths,
    }
    for name, value in shape.items():
        if options.get(name, value) != value:
            raise SettingError(f"The vectors to start from have {name}={value}; it cannot change.")
    habits = ("algorithm", "window", "negatives", "column") if "outputs" in earlier.weights else ()
    return Word2VecSettings(**{name: earlier.settings[name] for name in habits} | options | shape)


def _learner_class(settings: Word2VecSettings) -> type[Word2VecLearner]:
    if settings.device in ("auto", "cpu") and not settings.autograd:
        return Word2VecLearner
    from trainers.vectors.module import AutogradLearner

    return AutogradLearner


def _extend(old: Vocabulary, frequent: Vocabulary, everything: Vocabulary) -> Vocabulary:
    """The old words and then the new, all with their counts in the present corpus."""
    words = list(dict.fromkeys(old.words + frequent.words))
    return Vocabulary(words, np.append(everything.counts, 0)[everything.lookup(words)])


def _with_earlier_counts(vocabulary: Vocabulary, old: Vocabulary) -> Vocabulary:
    """Old words stay common even if the present corpus lacks them."""
    earlier_counts = np.pad(old.counts, (0, len(vocabulary) - len(old)))
    return Vocabulary(vocabulary.words, np.maximum(vocabulary.counts, earlier_counts))


def _copy_weights(old: WordVectors, learner: Word2VecLearner, subwords: Subwords | None) -> None:
    state, count = learner.state(), len(old)
    old_inputs = old.weights.get("inputs", old.vectors)
    state["inputs"][:count] = old_inputs[:count]
    state["outputs"][:count] = old.weights.get("outputs", 0)
    if subwords is not None and old.subwords is not None:
        ids = subwords.ngrams.lookup(old.subwords.ngrams.words)
        state["inputs"][len(state["outputs"]) + ids[ids >= 0]] = old_inputs[count:][ids >= 0]
    learner.restore(state)
