"""From text to word pieces, and from any number of pieces to windows that a model can read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer


class Window(NamedTuple):
    ids: list[int]
    #: The positions whose scores are needed.
    wanted: list[int]


@dataclass
class Pieces:
    #: The tokenizer, as in a tokenizer.json.
    described: str
    unknown: int

    @cached_property
    def tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_str(self.described)
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # A text that holds "[SEP]" is still only text.
        return tokenizer

    @cached_property
    def marks(self) -> tuple[list[int], list[int]]:
        """The special ids before a text, and after it."""
        encoded = self.tokenizer.encode("a")
        inner = [at for at, is_mark in enumerate(encoded.special_tokens_mask) if not is_mark]
        return encoded.ids[: inner[0]], encoded.ids[inner[-1] + 1 :]

    def of_texts(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [each.ids for each in encoded]

    def of_words(self, words: Sequence[str]) -> list[list[int]]:
        """At least one piece for each. Some tokenizers mark a word's start by its space."""
        return [ids or [self.unknown] for ids in self.of_texts([f" {word}" for word in words])]

    def text_windows(self, ids: list[int], max_length: int) -> list[Window]:
        """As few as hold all of `ids`, of equal size."""
        before, after = self.marks
        count = max(1, -(-len(ids) // self._room(max_length)))
        edges = pairwise(len(ids) * part // count for part in range(count + 1))
        return [Window(before + ids[a:b] + after or [self.unknown], [0]) for a, b in edges]

    def word_windows(self, words: Sequence[list[int]], max_length: int) -> list[Window]:
        """Windows that want each word's first piece once, in order.

        They overlap, so that a word has an eighth of a window or more on either side.
        """
        (before, after), room = self.marks, self._room(max_length)
        ids = [piece for word in words for piece in word]
        firsts = np.cumsum([0, *map(len, words)])[:-1]
        windows, margin = [], room // 8
        while len(firsts):
            start = max(0, min(int(firsts[0]) - margin, len(ids) - room))
            stop = start + room
            count = len(firsts) if stop >= len(ids) else firsts.searchsorted(stop - margin)
            wanted, firsts = firsts[:count] - start + len(before), firsts[count:]
            windows.append(Window(before + ids[start:stop] + after, wanted.tolist()))
        return windows

    def _room(self, max_length: int) -> int:
        return max_length - sum(map(len, self.marks))
