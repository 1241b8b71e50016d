"""Cuts raw text for a model whose corpus came with its tokens, so that no stage knows how."""

import math
from contextlib import suppress

import numpy as np
import regex

from pipeline import Corpus, SettingError, Tokenizer, Vocabulary

_SAMPLE = 300
_MOST_UNITS = 12  # In one word.
_SPACED_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]"
# No cut falls inside one of these. Treebanks cut "don't" before its n.
_UNIT = regex.compile(rf"(?V1)n['’]t\b|(?:(?!n['’]t\b){_SPACED_LETTER})+|\S")


def came_with_tokens(corpus: Corpus, tokenizer: Tokenizer) -> bool:
    """Whether its words are others than `tokenizer` makes of its text."""
    with suppress(SettingError):  # Without the user's functions there is no telling.
        for batch in corpus.batches(["text", "tokens"]):
            if not len(batch):
                continue
            stored = batch.take(np.arange(0, len(batch), -(-len(batch) // _SAMPLE)))
            recut = tokenizer.process(stored["text"]).to_pylist()
            pairs = zip(stored.to_pylist(), recut, strict=True)
            return any(a["text"] == b["text"] and a["tokens"] != b.get("tokens") for a, b in pairs)
    return False


class Recutter:
    """Chooses the cut whose words are likeliest, each on its own, by the vocabulary's counts."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        total = float(vocabulary.counts.sum())
        costs = np.log(total / vocabulary.counts).tolist()
        self._costs = dict(zip(vocabulary.words, costs, strict=True))
        self._unknown = 2 * math.log(total + 1)

    def __call__(self, text: str) -> list[str]:
        units = [unit.span() for unit in _UNIT.finditer(text)]
        # For the text from each unit on: the least cost, and the unit after its first word.
        best = [(0.0, 0)] * (len(units) + 1)
        for first in reversed(range(len(units))):
            options = [(self._unknown + best[first + 1][0], first + 1)]
            for after, (_, end) in enumerate(units[first : first + _MOST_UNITS], first + 1):
                if (cost := self._costs.get(text[units[first][0] : end])) is not None:
                    options.append((cost + best[after][0], after))
            best[first] = min(options)
        words, first = [], 0
        while first < len(units):
            after = best[first][1]
            words.append(text[units[first][0] : units[after - 1][1]])
            first = after
        return words
