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

_PUNCTUATION, _CAPITAL = 1, 2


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
        stop, cased = self._table.find(spans_of(words)) >= 0, np.empty(len(words), np.bool_)
        _inspect(spans_of(words), _kinds(), self.punctuation, stop, cased)
        stop[cased] |= self._table.find(spans_of(pc.utf8_lower(words.filter(cased)))) >= 0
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
def _kinds() -> np.ndarray:
    punctuation = r"[\p{P}+<=>^`|~＋＜＝＞＾｀｜～]"
    return character_table("stop", {punctuation: _PUNCTUATION, r"\p{CWL}": _CAPITAL})


@kernel
def _inspect(
    words: Spans, kinds: np.ndarray, punctuation: bool, stop: np.ndarray, cased: np.ndarray
) -> None:
    """Stop the words that are all punctuation, and mark those that lower-casing would change."""
    for i in range(len(stop)):
        at, in_all, in_any = np.int64(words.starts[i]), _PUNCTUATION, 0
        while at < words.ends[i]:
            point, at = char_at(words.data, at)
            in_all, in_any = in_all & kinds[point], in_any | kinds[point]
        stop[i] |= punctuation and in_all != 0
        cased[i] = in_any & _CAPITAL != 0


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
