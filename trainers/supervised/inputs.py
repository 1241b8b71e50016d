"""The records that a model is asked about, from files and stored corpora alike."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa

from pipeline import Corpus, InputError, read
from trainers.training.holdout import as_corpus

Source = Corpus | str | Path


def record_batches(
    inputs: Sequence[Source], reading: dict[str, Any]
) -> Iterator[tuple[pa.RecordBatch, Corpus | None]]:
    """In order, each with the corpus that it is from, if any."""
    if not inputs:
        raise InputError("Give a file, a folder or a corpus to read.")
    reading = {"as_is": True} | reading
    for corpus, sources in groupby(inputs, as_corpus):
        if corpus is None:
            stream = read(*sources, **reading)  # type: ignore[arg-type]
            yield from ((batch, None) for batch in stream.batches(blanks=True))
        else:
            yield from ((batch, corpus) for _ in sources for batch in corpus.batches())
