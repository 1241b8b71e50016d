"""Chooses what a model trains on and what it is validated on."""

import logging
from pathlib import Path
from typing import Any

from pipeline import Corpus

log = logging.getLogger("trainers")

_TINY_TOKENS = 20_000
_ENOUGH_TOKENS = 50_000  # More would slow validation without steadying it.
_LARGEST_SHARE = 0.05


def open_corpus(corpus: Corpus | str | Path) -> Corpus:
    return corpus if isinstance(corpus, Corpus) else Corpus(corpus)


def as_corpus(source: Any) -> Corpus | None:
    """The corpus that `source` is or names. None for raw files."""
    if isinstance(source, str | Path):
        return Corpus(source) if Corpus.is_at(source) else None
    return source if isinstance(source, Corpus) else None


def hold_out(
    corpus: Corpus, valid: Corpus | str | Path | None, tokens: int
) -> tuple[Corpus, Corpus | None]:
    """The corpus to train on, and `valid` or else a small share of it, unless it is tiny."""
    if valid is not None:
        return corpus, open_corpus(valid)
    if tokens >= _TINY_TOKENS:
        rest, held_out = corpus.split(min(_LARGEST_SHARE, _ENOUGH_TOKENS / tokens))
        if len(rest) > len(held_out) > 0:
            log.info("Holding out %d of %d records for validation.", len(held_out), len(corpus))
            return rest, held_out
    log.info("Holding nothing out of so few records. To validate, give another as --valid.")
    return corpus, None
