"""Trains a segmenter on gold words."""

from pathlib import Path
from typing import Any

from pipeline import (
    Segment,
    SegmenterWeights,
    Tokenizer,
    score_segmenter,
)
from trainers.segmenter.gold import checked_gold
from trainers.segmenter.learner import SegmenterLearner
from trainers.segmenter.model import Segmenter
from trainers.supervised.inputs import Source
from trainers.supervised.settings import (
    epochs_for,
    given_only,
    loop_defaults,
    run_identity,
)
from trainers.training import Plan, RunFolder, fit
from trainers.training.checks import check_positive, check_share, pick, with_defaults
from trainers.training.holdout import hold_out, open_corpus


def train_segmenter(
    corpus: Source,
    out: str | Path | None = None,
    *,
    valid: Source | None = None,
    workers: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Segmenter:
    """Learn to cut Chinese as the corpus's tokens are cut, and save the model in `out`.

    docs/trained-segmenter.md lists the `settings`. Training uses one thread at any `workers`.
    """
    corpus = checked_gold(open_corpus(corpus))
    tokens = int(corpus.index.tokens.sum())
    defaults = loop_defaults(epochs_for(tokens, 1_000_000, 10, most=40))
    defaults |= {"learning_rate": 0.3, "dropout": 0.2}
    settings = with_defaults(defaults, given_only(settings), "segmenter")
    plan, rate, dropout = pick(Plan, settings), settings["learning_rate"], settings["dropout"]
    check_positive(learning_rate=rate, workers=workers)
    check_share(dropout=dropout)
    train, held_out = hold_out(
        corpus, None if valid is None else checked_gold(open_corpus(valid)), tokens
    )

    def error(weights: SegmenterWeights) -> float | None:
        if held_out is None:
            return None
        return 1 - score_segmenter(Segment("trained", model=weights.to_text()), held_out)["f1"]

    identity = run_identity(train, held_out, settings)
    with RunFolder(out, alone=True) as folder:
        if saved := folder.finished(Segmenter.KIND, identity):
            return Segmenter.from_saved(saved)
        learner = SegmenterLearner(train, rate, dropout, settings["seed"], error)
        history = fit(learner, plan, folder, identity, progress)
        model = Segmenter(learner.result().to_text(), Tokenizer([]), settings, history)
        model.write(folder)
    return model
