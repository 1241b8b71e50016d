"""Trains a tagger on tagged tokens."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pipeline import Corpus, InputError, SettingError, TagScheme, Vocabulary
from trainers.batches.sequences import SequenceDataset
from trainers.saved import ModelFolder
from trainers.supervised.model import Source
from trainers.supervised.settings import (
    Settings,
    epochs_for,
    given_only,
    neural_defaults,
    open_vectors,
    run_identity,
)
from trainers.tagger.cutting import Cutting
from trainers.tagger.learner import TaggerLearner
from trainers.tagger.model import Tagger
from trainers.tagger.tagset import TagSet
from trainers.tagger.words import Lexicon
from trainers.training import Plan, fit
from trainers.training.autograd import Optimization
from trainers.training.checks import check_positive, pick, with_defaults
from trainers.training.hardware import choose_device, memory_errors, threads
from trainers.training.holdout import hold_out, open_corpus

if TYPE_CHECKING:
    from trainers.vectors.model import WordVectors

MAX_TAGS, MAX_TOKENS = 1000, 20_000
_FEW_TOKENS = 20_000


def train_tagger(
    corpus: Source,
    out: str | Path | None = None,
    *,
    valid: Source | None = None,
    vectors: "WordVectors | str | Path | None" = None,
    functions: Sequence[Any] = (),
    device: str = "auto",
    workers: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Tagger:
    """Learn the corpus's tags, and save the model in the folder `out`.

    docs/taggers.md lists the `settings`. Those left out are chosen to fit the corpus.
    """
    check_positive(workers=workers)
    corpus, where, vectors = open_corpus(corpus), choose_device(device), open_vectors(vectors)
    train, held_out = hold_out(corpus, valid, int(corpus.index.tokens.sum()))
    tagset = _checked_tags(corpus)
    if valid is not None:
        _checked_tags(open_corpus(valid), least=1)
    words, given = train.vocabulary("tokens"), given_only(settings)
    settings = with_defaults(_defaults(len(train), words, given), given, "tagger")
    plan, optimization = pick(Plan, settings), pick(Optimization, settings)
    check_positive(min_count=settings["min_count"])
    identity = run_identity(train, held_out, settings, vectors)
    sizes = "batch_size", "dimension", "hidden", "layers", "pairs"
    with ModelFolder(out) as folder, threads(workers), memory_errors(*sizes):
        if saved := folder.finished(Tagger.KIND, identity):
            return Tagger.from_saved(saved, functions)
        lexicon = Lexicon.learn(words, settings["min_count"], vectors)
        table = _standardised(vectors, len(lexicon.pretrained))
        cutting, tokenizer = Cutting.learn(train, words), corpus.tokenizer(functions)
        tagger = Tagger(lexicon, table, tagset, cutting, tokenizer, settings)
        batches = SequenceDataset(
            train,
            settings["batch_size"],
            vocabulary=words,
            targets="tags",
            bucket=True,
            seed=settings["seed"],
        )
        learner = TaggerLearner(tagger, batches, held_out, optimization, where)
        tagger.history = fit(learner, plan, folder, identity, progress)
        tagger.module.cpu().eval()
        tagger.write(folder)
    return tagger


def _defaults(records: int, words: Vocabulary, given: Settings) -> Settings:
    tokens = int(words.counts.sum())
    single = words.counts @ np.array([len(word) == 1 for word in words.words])
    return neural_defaults(records, epochs_for(tokens, 200_000, 15, most=60), 4e-3, given) | {
        "min_count": 1 if tokens < _FEW_TOKENS else 2,
        "dimension": 96,
        "hidden": 128,
        "layers": 1,
        "dropout": 0.35,
        "word_dropout": 0.05,
        "pairs": min(1 << (tokens // 4).bit_length(), 1 << 17) if single > 0.9 * tokens else 0,
    }


def _checked_tags(corpus: Corpus, least: int = 2) -> TagSet:
    """Records from Python, and stages of a user's own, have met no reader's checks."""
    if not {"tokens", "tags"} <= set(corpus.columns):
        raise SettingError(
            f"{corpus.path} has no tags. Build it with --format conll, conllu, tagged or spans."
        )
    tags = corpus.vocabulary("tags")
    if not least <= len(tags) <= MAX_TAGS:
        raise SettingError(
            f"A tagger needs 2 to {MAX_TAGS:,} tags, and {corpus.path} has {len(tags):,}. "
            "When building it, choose their column with --label."
        )
    tagset = TagSet.of(tags)
    # Files in different schemes can make one corpus.
    schemes = [tagset.scheme, TagScheme("BIO"), TagScheme("BIOES")] if tagset.scheme else []
    for record in corpus:
        if problem := _problem(record["tokens"] or [], record["tags"] or [], schemes):
            place = f"line {record['line']}" if record["line"] else f"record {record['record']}"
            raise InputError(f"The sentence at {place} of {record['source']} {problem}.")
    return tagset


def _problem(tokens: list[str], tags: list[str], schemes: Sequence[TagScheme]) -> str | None:
    if len(tokens) != len(tags):
        return f"has {len(tokens)} tokens but {len(tags)} tags"
    if len(tokens) > MAX_TOKENS:
        return f"has over {MAX_TOKENS:,} tokens. Put a blank line after each sentence"
    if schemes and all(scheme.fault(tags) for scheme in schemes):
        return f"is tagged wrongly: {schemes[0].fault(tags)[1]}"  # type: ignore[index]
    return None


def _standardised(vectors: "WordVectors | None", count: int) -> np.ndarray:
    """The first `count` vectors, centred and scaled, and a row of zeros for the other words."""
    if vectors is None:
        return np.zeros((1, 0), np.float16)
    rows = vectors.unit_vectors[:count] - vectors.unit_vectors[:count].mean(axis=0)
    return np.pad(rows * (0.5 / (rows.std() or 1)), ((0, 1), (0, 0))).astype(np.float16)
