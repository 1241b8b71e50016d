"""Trains a tagger on tagged tokens."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pipeline import Vocabulary
from trainers.batches.sequences import SequenceDataset
from trainers.supervised.inputs import Source
from trainers.supervised.settings import (
    Settings,
    epochs_for,
    fine_tuning_defaults,
    given_only,
    neural_defaults,
    open_start,
    run_identity,
)
from trainers.tagger.checks import checked_tags
from trainers.tagger.cutting import Cutting
from trainers.tagger.learner import TaggerLearner
from trainers.tagger.model import Scorer, Tagger
from trainers.tagger.reader import Reader
from trainers.training import Plan, RunFolder, fit
from trainers.training.autograd import Optimization
from trainers.training.checks import check_positive, pick, with_defaults
from trainers.training.hardware import choose_device, memory_errors, threads
from trainers.training.holdout import hold_out, open_corpus

if TYPE_CHECKING:
    from trainers.vectors.model import WordVectors

_FEW_TOKENS = 20_000


def train_tagger(
    corpus: Source,
    out: str | Path | None = None,
    *,
    valid: Source | None = None,
    vectors: "WordVectors | str | Path | None" = None,
    pretrained: str | Path | None = None,
    functions: Sequence[Any] = (),
    device: str = "auto",
    workers: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Tagger:
    """Learn the corpus's tags, and save the model in the folder `out`.

    `pretrained` names an encoder to fine-tune. docs/taggers.md lists the `settings`. Those left
    out are chosen to fit the corpus.
    """
    check_positive(workers=workers)
    corpus, where = open_corpus(corpus), choose_device(device)
    train, held_out = hold_out(corpus, valid, int(corpus.index.tokens.sum()))
    tagset = checked_tags(corpus)
    if valid is not None:
        checked_tags(open_corpus(valid), least=1)
    words, given = train.vocabulary("tokens"), given_only(settings)
    vectors, encoder = open_start(vectors, pretrained)
    if encoder is None:
        settings = with_defaults(_defaults(len(train), words, given), given, "tagger")
        sizes = ["dimension", "hidden", "layers", "pairs"]
    else:
        defaults, sizes = fine_tuning_defaults(encoder, len(train), given), ["max_length"]
        settings = with_defaults(defaults, given, "pretrained tagger")
    plan, optimization = pick(Plan, settings), pick(Optimization, settings)
    identity = run_identity(train, held_out, settings, vectors if encoder is None else encoder)
    with RunFolder(out) as folder, threads(workers), memory_errors("batch_size", *sizes):
        if saved := folder.finished(Tagger.KIND, identity):
            return Tagger.from_saved(saved, functions)
        scorer: Scorer
        if encoder is None:
            scorer = Reader.to_train(words, vectors, tagset.legal, settings)
        else:
            from trainers.pretrained.tagger import PieceTagger

            scorer = PieceTagger.to_train(encoder, tagset, settings)
        cutting, tokenizer = Cutting.learn(train, words), corpus.tokenizer(functions)
        tagger = Tagger(scorer, tagset, cutting, tokenizer, settings)
        batches = SequenceDataset(
            train,
            settings["batch_size"],
            vocabulary=words,
            targets="tags",
            bucket=encoder is None,  # Mixed batches teach more, and an encoder sorts its own.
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
