"""Tokens that say little on their own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import files
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.columns import token_parts, tokens_from_ids, with_columns
from pipeline.kernels.jit import kernel
from pipeline.kernels.spans import Spans, allocate, char_at, frozen, spans_of
from pipeline.kernels.tables import character_table
from pipeline.kernels.words import WordTable
from pipeline.readers.wordlists import WordList, read_word_list
from pipeline.stages.base import Stage, rewrite


@dataclass
class RemoveStopwords(Stage):
    """Adds `terms`: the tokens that are neither stop words, in any case, nor punctuation.

    `words` replaces the built-in Chinese and English function words, and `extra` adds to them.
    Each is a file with a word on each line, or a list of words.
    """

    words: WordList | None = None
    extra: WordList = ()
    punctuation: bool = True

    needs = ("tokens",)
    gives = ("terms",)
    changes_text = True

    def __post_init__(self) -> None:
        self.words = read_word_list(_built_in() if self.words is None else self.words)
        self.extra = read_word_list(self.extra)
        self._entries = [*self.words, *self.extra]

    def after(self, earlier: Sequence[Stage]) -> Self:
        bound = replace(self)
        bound._entries += rewrite(self._entries, earlier)
        return bound

    def apply(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        ids, words, offsets = token_parts(
            batch["terms" if "terms" in batch.schema.names else "tokens"]
        )
        stop = self._table.find(spans_of(pc.utf8_lower(words))) >= 0
        if self.punctuation:
            _mark_punctuation(spans_of(words), _punctuation(), stop)
        kept = allocate(len(ids) + 1, np.int32)
        _remove(frozen(ids), stop, kept, offsets)
        return with_columns(batch, terms=tokens_from_ids(kept[: offsets[-1]], words, offsets))

    @cached_property
    def _table(self) -> WordTable:
        curly = [word.replace("'", "’") for word in self._entries]
        return WordTable.of(pc.utf8_lower(pa.array(self._entries + curly, pa.string())))


def _built_in() -> list[str]:
    lists = (files(__package__) / name for name in ("chinese.txt", "english.txt"))
    return [word for path in lists for word in path.read_text("utf-8").split()]


@cache
def _punctuation() -> np.ndarray:
    return character_table("punctuation", {r"[\p{P}+<=>^`|~＋＜＝＞＾｀｜～]": 1})


@kernel
def _mark_punctuation(words: Spans, punctuation: np.ndarray, stop: np.ndarray) -> None:
    for i in range(len(stop)):
        at, only_punctuation = np.int64(words.starts[i]), True
        while only_punctuation and at < words.ends[i]:
            point, at = char_at(words.data, at)
            only_punctuation = punctuation[point] != 0
        stop[i] |= only_punctuation


@kernel
def _remove(ids: np.ndarray, stop: np.ndarray, kept: np.ndarray, offsets: np.ndarray) -> None:
    """Copy the ids that stay, and move the rows' offsets to match."""
    count = start = 0
    for row in range(1, len(offsets)):
        for i in range(start, offsets[row]):
            word = ids[np.uintp(i)]
            kept[np.uintp(count)] = word
            count += not stop[np.uint32(word)]
        start, offsets[row] = offsets[row], count
