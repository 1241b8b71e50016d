"""Cuts normalised text, and finds each token in the text as its caller wrote it."""

from collections.abc import Callable
from typing import Any, NamedTuple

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
            spans = [(offsets[start], offsets[end]) for start, end in spans]
        cuts.append(Cut(text, spans))
    return cuts


def find_spans(text: str, tokens: list[str]) -> list[Span]:
    """Where tokens stand that follow one another in `text`. One that is not there takes no room."""
    spans, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        start, end = (end, end) if start < 0 else (start, start + len(token))
        spans.append((start, end))
    return spans


def as_texts(texts: Any) -> pa.Array:
    try:
        if not isinstance(texts, pa.Array | pa.ChunkedArray):
            texts = pa.array(texts, pa.string(), from_pandas=True)
        return pa.chunked_array(texts.cast(pa.string())).combine_chunks().fill_null("")
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"Give the texts as a list of valid strings. {error}") from None
