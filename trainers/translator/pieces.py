"""Cuts a text into pieces like those that the model was trained on."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline import SplitSentences
from trainers.supervised.tokens import find_spans

Tokens = tuple[str, ...]


class Piece(NamedTuple):
    tokens: Tokens
    text: str
    #: The whitespace between it and the piece before.
    gap: str


def sentences_of(texts: pa.Array) -> list[list[str]]:
    found: list[list[str]] = [[] for _ in range(len(texts))]
    if found:
        split = SplitSentences().apply(pa.record_batch({"text": texts, "row": range(len(texts))}))
        for row, sentence in zip(split["row"].to_pylist(), split["text"].to_pylist(), strict=True):
            found[row].append(sentence)
    return found


def cut(text: str, tokens: Sequence[str], sentences: list[str], longest: int) -> list[Piece]:
    """The tokens of each of a text's `sentences`, at most `longest` at a time. All are kept, but
    for the whitespace around a piece, which a model of characters never saw there."""
    edges = [0, len(tokens)]
    if len(sentences) > 1:
        edges[1:1] = _ends(tokens).searchsorted(_ends(sentences[:-1]), "right").tolist()
    spans, pieces, end = find_spans(text, list(tokens)), [], 0
    for run in _runs(edges, longest):
        if visible := [at for at in run if not tokens[at].isspace()]:
            first, last = visible[0], visible[-1]
            start = spans[first][0]
            gap, end = text[end:start], spans[last][1]
            pieces.append(Piece(tuple(tokens[first : last + 1]), text[start:end], gap))
    return pieces


def _runs(edges: list[int], longest: int) -> Iterator[range]:
    """Of equal size, as a stray last token would be translated into a sentence of its own."""
    for start, stop in pairwise(edges):
        count = -(-(stop - start) // longest)
        for part in range(count):
            yield range(*(start + (stop - start) * at // count for at in (part, part + 1)))


def _ends(parts: Sequence[str]) -> np.ndarray:
    """In visible characters, which tokens and sentences have in common."""
    return np.cumsum([len("".join(part.split())) for part in parts])
