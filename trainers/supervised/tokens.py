"""Cuts normalised text, and finds each token in the text as its caller wrote it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from unicodedata import category

import pyarrow as pa

from pipeline import InputError, Normalize

Span = tuple[int, int]
#: From normalised texts to the places of their tokens.
Cutter = Callable[[pa.Array], list[list[Span]]]


class Cut(NamedTuple):
    text: str
    #: Offsets into `text`.
    spans: list[Span]

    @property
    def tokens(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]


def cut_raw(texts: Any, cutter: Cutter) -> list[Cut]:
    """A missing text counts as an empty one."""
    originals = as_texts(texts)
    normalize = Normalize()
    normal = normalize.rewrite(originals)
    cuts = []
    for text, plain, spans in zip(
        originals.to_pylist(), normal.to_pylist(), cutter(normal), strict=True
    ):
        if plain != text:
            offsets = normalize.trace(text)[1]
            spans = [
                (offsets[a], _end(text, offsets[b - 1], offsets[b], plain[b - 1])) for a, b in spans
            ]
        cuts.append(Cut(text, spans))
    return cuts


def _end(text: str, last: int, end: int, kept: str) -> int:
    """Without the spaces and invisible characters that normalising removed after a token."""
    while end > last + 1 and text[end - 1] != kept and category(text[end - 1])[0] in "CZ":
        end -= 1
    return end


def find_spans(text: str, tokens: list[str]) -> list[Span]:
    """Where tokens stand that follow one another in `text`. One that is not there takes no room."""
    spans, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        start, end = (end, end) if start < 0 else (start, start + len(token))
        spans.append((start, end))
    return spans


def as_texts(texts: Any) -> pa.Array:
    if isinstance(texts, str):
        raise InputError("Give a list of texts, not one string.")
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        raise InputError("Give the texts as a list or one column, not as a record or a table.")
    try:
        if not isinstance(texts, pa.Array | pa.ChunkedArray):
            texts = pa.array(texts, pa.string(), from_pandas=True)
        return pa.chunked_array(texts.cast(pa.string())).combine_chunks().fill_null("")
    except (pa.ArrowException, UnicodeError, TypeError) as error:
        raise InputError(f"Give the texts as a list of valid strings. {error}") from None
