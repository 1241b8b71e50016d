"""Cuts a text into pieces like those that the model was trained on."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from pipeline import SplitSentences


def sentences_of(texts: pa.Array) -> list[list[str]]:
    found: list[list[str]] = [[] for _ in range(len(texts))]
    if found:
        split = SplitSentences().apply(pa.record_batch({"text": texts, "row": range(len(texts))}))
        for row, sentence in zip(split["row"].to_pylist(), split["text"].to_pylist(), strict=True):
            found[row].append(sentence)
    return found


def cut(tokens: Sequence[str], sentences: list[str], longest: int) -> list[tuple[str, ...]]:
    """The tokens of each of a text's `sentences`, at most `longest` at a time. All are kept."""
    edges = [0, len(tokens)]
    if len(sentences) > 1:
        edges[1:1] = _ends(tokens).searchsorted(_ends(sentences[:-1]), "right").tolist()
    return [
        tuple(tokens[at : min(at + longest, stop)])
        for start, stop in pairwise(edges)
        for at in range(start, stop, longest)
    ]


def _ends(parts: Sequence[str]) -> np.ndarray:
    """In visible characters, which tokens and sentences have in common."""
    return np.cumsum([len("".join(part.split())) for part in parts])
