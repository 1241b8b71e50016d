"""The tokens of the two languages as ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from typing import Self

import numpy as np
import regex

from pipeline import Vocabulary
from trainers.batches.columns import SpecialIds
from trainers.translator.pieces import Tokens
from trainers.translator.spelling import convert, merged

SOURCE_COLUMNS = {"word": "tokens", "char": "text"}
TARGET_COLUMNS = {"word": "target_tokens", "char": "target"}

_STEM = regex.compile(r"\p{Han}|\w{1,4}|.?", regex.DOTALL)


@dataclass
class _Side:
    vocabulary: Vocabulary

    @cached_property
    def special(self) -> SpecialIds:
        return SpecialIds.after(self.vocabulary)

    def _lookup(self, words: Sequence[str]) -> np.ndarray:
        ids = self.vocabulary.lookup(words).astype(np.int64)
        return np.where(ids < 0, self.special.unknown, ids)


@dataclass
class SourceSide(_Side):
    """A token is read as the sum of itself and its stem, in lower case and simplified characters.

    So `Walking` learns from `walked`, and means something even if it never occurred.
    """

    @classmethod
    def learn(cls, tokens: Vocabulary, min_count: int, most: int) -> Self:
        words, stems = _words_and_stems(tokens.words)
        longer = np.flatnonzero([word != stem for word, stem in zip(words, stems, strict=True)])
        counts = [*tokens.counts, *tokens.counts[longer]]
        return cls(merged(words + [stems[at] for at in longer], counts, min_count, most))

    def rows(self, tokens: Sequence[str]) -> np.ndarray:
        """Each token's two rows of the embedding table."""
        return np.stack([self._lookup(each) for each in _words_and_stems(tokens)], axis=1)

    def readable(self, sentences: Sequence[Tokens]) -> list[Tokens]:
        """Those with a known word or stem, or with known marks and nothing else."""
        tokens = list(set(chain.from_iterable(sentences)))
        known = set(compress(tokens, (self.rows(tokens) != self.special.unknown).any(axis=1)))
        words = {token for token in known if any(map(str.isalnum, token))}
        return [each for each in sentences if not words.isdisjoint(each) or known.issuperset(each)]


@dataclass
class TargetSide(_Side):
    simplify: bool

    @classmethod
    def learn(cls, tokens: Vocabulary, simplify: bool, most: int) -> Self:
        words = convert(tokens.words) if simplify else tokens.words
        return cls(merged(words, tokens.counts.tolist(), 1, most), simplify)

    def ids(self, tokens: Sequence[str]) -> np.ndarray:
        return self._lookup(convert(tokens) if self.simplify else tokens)


def _words_and_stems(tokens: Sequence[str]) -> tuple[list[str], list[str]]:
    words = [word.lower().replace("’", "'") for word in convert(tokens)]
    return words, [_STEM.match(word)[0] for word in words]
