"""Starts an embedding from word vectors."""

import logging
from typing import TYPE_CHECKING

import torch

from pipeline import SettingError, Vocabulary

if TYPE_CHECKING:
    from trainers.vectors.model import WordVectors

log = logging.getLogger("trainers")


def start_from(vectors: "WordVectors", vocabulary: Vocabulary, table: torch.Tensor) -> None:
    """Copy in the words' vectors, centred and scaled like the random rows that they replace."""
    rows = vectors.vocabulary.lookup(vocabulary.words)
    (shared,) = (rows >= 0).nonzero()
    if len(shared) < 2:
        raise SettingError("The vectors have none of this corpus's words. Check --unit and case.")
    chosen = vectors.unit_vectors[rows[shared]]
    chosen -= chosen.mean(axis=0)
    table[shared] = torch.from_numpy(chosen * (float(table.std()) / (chosen.std() or 1)))
    log.info("%d of %d words start from their vectors.", len(shared), len(vocabulary))
