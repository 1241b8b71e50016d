"""Parses neighbouring pieces into one batch."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa

from pipeline.columns import conform, widest, with_columns
from pipeline.readers.source import Piece
from pipeline.readers.text import PlainText


def parse_pieces(pieces: Sequence[Piece]) -> tuple[pa.RecordBatch, list[int]]:
    """The records, and how many each piece gave."""
    batches, rows = [], []
    for _, group in groupby(enumerate(pieces), _kind):
        alike = [piece for _, piece in group]
        if texts := [piece.parse for piece in alike if isinstance(piece.parse, PlainText)]:
            batch, counts = PlainText.joined(texts)(), [len(text.frame.lines) for text in texts]
        else:
            counts = [len(batch := alike[0].parse())]
        if alike[0].label:
            labels = pa.array([piece.label for piece in alike])
            batch = with_columns(batch, label=labels.take(np.arange(len(alike)).repeat(counts)))
        batches.append(batch)
        rows += counts
    if len(batches) == 1:
        return batches[0], rows
    schema = widest(*(batch.schema for batch in batches))
    return pa.concat_batches([conform(batch, schema) for batch in batches]), rows


def _kind(numbered: tuple[int, Piece]) -> object:
    """Plain text is parsed together, as a tiny file's batch costs more than its records."""
    number, piece = numbered
    if isinstance(piece.parse, PlainText):
        return piece.parse.has_breaks, not piece.label
    return number
