"""Trains a translator on sentence pairs."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline import Corpus, InputError, SettingError, check_choice
from trainers.batches.sequences import SequenceDataset
from trainers.supervised.inputs import Source
from trainers.supervised.settings import (
    Settings,
    epochs_for,
    given_only,
    neural_defaults,
    run_identity,
)
from trainers.training import Plan, RunFolder, fit
from trainers.training.autograd import Optimization
from trainers.training.checks import check_positive, check_share, pick, with_defaults
from trainers.training.hardware import choose_device, memory_errors, threads
from trainers.training.holdout import hold_out, open_corpus
from trainers.translator.learner import TranslatorLearner
from trainers.translator.model import Translator
from trainers.translator.network import Shape
from trainers.translator.pieces import sentences_of
from trainers.translator.sides import SOURCE_COLUMNS, TARGET_COLUMNS, SourceSide, TargetSide
from trainers.translator.spelling import is_mixed, script_of

log = logging.getLogger("trainers")

_FEW_PAIRS = 2000
_FEW_PASSAGES = 0.2  # A model that seldom saw a second sentence would leave it out.


def train_translator(
    corpus: Source,
    out: str | Path | None = None,
    *,
    valid: Source | None = None,
    functions: Sequence[Any] = (),
    device: str = "auto",
    workers: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Translator:
    """Learn to turn each record's text into its target, and save the model in the folder `out`.

    docs/translator.md lists the `settings`. Those left out are chosen to fit the corpus.
    """
    check_positive(workers=workers)
    corpus, where = _with_pairs(corpus), choose_device(device)
    valid = None if valid is None else _with_pairs(valid)
    tokens = corpus.index.tokens.sum() or corpus.vocabulary("text").counts.sum()
    train, held_out = hold_out(corpus, valid, int(tokens))
    settings = _choose_settings(train, given_only(settings))
    plan, optimization = pick(Plan, settings), pick(Optimization, settings)
    columns = SOURCE_COLUMNS[settings["source_unit"]], TARGET_COLUMNS[settings["target_unit"]]
    settings |= _measure(train, columns, settings["max_length"])
    identity = run_identity(train, held_out, settings)
    sizes = "batch_size", "dimension", "hidden", "layers", "max_length", "max_words"
    with RunFolder(out) as folder, threads(workers), memory_errors(*sizes):
        if saved := folder.finished(Translator.KIND, identity):
            return Translator.from_saved(saved, functions)
        read, written = map(train.vocabulary, columns)
        source = SourceSide.learn(read, settings["min_count"], settings["max_words"])
        if not len(source.vocabulary):
            raise SettingError(
                f"No source token reaches min_count={settings['min_count']}. Lower it."
            )
        target = TargetSide.learn(written, settings["simplify"], settings["max_words"])
        translator = Translator(source, target, corpus.tokenizer(functions), settings)
        batches = SequenceDataset(
            train,
            settings["batch_size"],
            column=columns[0],
            vocabulary=read,
            targets=columns[1],
            target_vocabulary=written,
            bucket=True,
            max_length=settings["max_length"] + 1,  # So that the learner can tell a longer pair.
            seed=settings["seed"],
        )
        learner = TranslatorLearner(translator, batches, held_out, optimization, where)
        translator.history = fit(learner, plan, folder, identity, progress)
        translator.module.cpu().eval()
        translator.write(folder)
    return translator


def _with_pairs(source: Source) -> Corpus:
    if "target" not in (corpus := open_corpus(source)).columns:
        raise SettingError(
            f"{corpus.path} has no sentence pairs. Build it with --text 1 --target 2, or with the "
            "names of the two fields."
        )
    if not len(corpus):
        raise InputError(f"This split of {corpus.path} is empty. Give it a larger share.")
    return corpus


def _choose_settings(train: Corpus, given: Settings) -> Settings:
    characters, pairs = train.vocabulary("target"), len(train)
    script, source_script = script_of(characters), script_of(train.vocabulary("text"))
    defaults = neural_defaults(pairs, epochs_for(pairs, 20_000, 15, most=100), 3e-3, given) | {
        "source_unit": "word" if source_script == "spaced" else "char",
        "target_unit": "word" if script == "spaced" else "char",
        "simplify": script == "chinese" and is_mixed(characters),
        "arch": "lstm",
        "batch_size": min(64, max(16, math.isqrt(pairs) // 2)),
        "dimension": 192,
        "hidden": 192,
        "layers": 1,
        "decoder_layers": 2,
        "heads": 4,
        "dropout": 0.2,
        "word_dropout": 0.05,
        "smoothing": 0.1,
        "samples": 512,
        "embedding_boost": 1.0,
        "min_count": 1 if pairs < _FEW_PAIRS else 2,
        "max_words": 30_000,
        "max_length": 200,
    }
    settings = with_defaults(defaults, given, "translator")
    settings["script"] = script
    pick(Shape, settings)
    check_share(**{name: settings[name] for name in ("word_dropout", "smoothing")})
    counts = "samples", "min_count", "max_words", "max_length", "batch_size"
    check_positive(**{name: settings[name] for name in counts})
    for name, columns in (("source_unit", SOURCE_COLUMNS), ("target_unit", TARGET_COLUMNS)):
        check_choice(name, settings[name], columns)
        if columns[settings[name]] not in train.columns:
            raise SettingError(
                f"The corpus has no words. Build it with Segment, or set {name} to char."
            )
    return settings


def _measure(train: Corpus, columns: tuple[str, str], max_length: int) -> Settings:
    """What the model needs to know about the pairs that it learns from."""
    pairs, longest, passages, totals = 0, 0, 0, np.zeros(2, np.int64)
    for batch in train.batches():
        passages += sum(len(sentences) > 1 for sentences in sentences_of(batch["text"]))
        lengths = np.stack([_lengths(batch[name]) for name in columns], axis=1)
        usable = lengths[((lengths > 0) & (lengths <= max_length)).all(axis=1)]
        pairs, longest = pairs + len(usable), max(longest, int(usable[:, 0].max(initial=0)))
        totals += usable.sum(axis=0)
    reason = f"a side that is empty or longer than max_length, {max_length} tokens"
    if not pairs:
        raise InputError(f"Every pair has {reason}.")
    if pairs < len(train):
        log.warning("Leaving out %s pairs with %s.", f"{len(train) - pairs:,}", reason)
    return {
        "pairs": pairs,
        "longest": longest,
        "length_ratio": float(totals[1] / totals[0]),
        "by_sentence": passages < _FEW_PASSAGES * len(train),
    }


def _lengths(column: pa.Array) -> np.ndarray:
    length = pc.list_value_length if pa.types.is_list(column.type) else pc.utf8_length
    return length(column).fill_null(0).to_numpy()
