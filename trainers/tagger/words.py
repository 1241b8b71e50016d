"""What a tagger knows of a word by itself: its spelling, and its vectors."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Self

import numpy as np

from pipeline import SettingError, Vocabulary

if TYPE_CHECKING:
    from trainers.vectors.model import WordVectors

#: A word's row holds this many features, and then the rows of two vectors.
FEATURES = 10
_MOST_FEATURES, _MOST_VECTORS = 200_000, 200_000
_DIGIT = re.compile(r"\d")


@dataclass
class Lexicon:
    """`features` are those of the training words. `pretrained` are the words that have vectors.

    The id after the last of either stands for none.
    """

    features: Vocabulary
    pretrained: Vocabulary

    @classmethod
    def learn(cls, words: Vocabulary, min_count: int, vectors: "WordVectors | None") -> Self:
        lexicon = cls(Vocabulary([], []), Vocabulary([], []))
        if vectors is not None:
            counts = vectors.vocabulary.counts[:_MOST_VECTORS]
            lexicon.pretrained = Vocabulary(vectors.words[:_MOST_VECTORS], counts)
        names, rows = lexicon._describe(words.words)
        if vectors is not None and (rows < 0).all():
            raise SettingError("The vectors have none of this corpus's tokens.")
        totals = Counter[str]()
        for own, count in zip(names, words.counts.tolist(), strict=True):
            for name in filter(None, own):
                totals[name] += count
        kept = {name: n for name, n in totals.most_common(_MOST_FEATURES) if n >= min_count}
        if not kept:
            raise SettingError(f"Nothing in the corpus reaches min_count={min_count}. Lower it.")
        lexicon.features = Vocabulary(list(kept), list(kept.values()))
        return lexicon

    def rows(self, words: list[str]) -> np.ndarray:
        """A row of ids for each word, and a last one of none, for padding."""
        names, vectors = self._describe(words)
        features = self.features.lookup([name for own in names for name in own])
        rows = np.full((len(words) + 1, FEATURES + 2), -1, np.int64)
        rows[:-1] = np.hstack([features.reshape(-1, FEATURES), vectors])
        return np.where(
            rows < 0, [len(self.features)] * FEATURES + [len(self.pretrained)] * 2, rows
        )

    def _describe(self, words: list[str]) -> tuple[list[list[str]], np.ndarray]:
        """Each word's features, and the vectors of it as a name and as an ordinary word.

        Headlines and first words hide which of the two is meant. How often the vectors' corpus
        has each spelling tells what to expect.
        """
        words = [word.replace("’", "'") for word in words]
        own, title, lower = (
            self.pretrained.lookup(list(map(spell, words))) for spell in (str, str.title, str.lower)
        )
        counts = np.append(self.pretrained.counts + 1, 0)
        named = np.where((counts[own] > counts[title]) & (own != lower), own, title)
        pairs = zip(counts[named].tolist(), counts[lower].tolist(), strict=True)
        names = [[*_spelling(word), _usage(*pair)] for word, pair in zip(words, pairs, strict=True)]
        return names, np.stack([named, lower], axis=1)


def _spelling(word: str) -> list[str]:
    """The word, its shape, and its first three and last four characters, one more at a time."""
    plain = word.lower() if len(word) == 1 else _DIGIT.sub("0", word.lower())
    prefixes = [f"prefix {plain[:size]}" * (len(plain) > size) for size in (1, 2, 3)]
    suffixes = [f"suffix {plain[-size:]}" * (len(plain) > size) for size in (1, 2, 3, 4)]
    shape = "".join(kind * min(len(list(run)), 2) for kind, run in groupby(map(_kind, word[:24])))
    return [f"word {plain}", f"shape {shape}", *prefixes, *suffixes]


def _kind(character: str) -> str:
    if character.isalpha():
        return "X" if character.isupper() else "x" if character.islower() else "c"
    return "d" if character.isdigit() else character


def _usage(as_name: int, as_word: int) -> str:
    if not (as_name and as_word):
        return f"usage {'name' if as_name else 'word' if as_word else 'none'}"
    return f"usage {max(-3, min(round(math.log(as_name / as_word)), 3))}"
