"""Filters on the kinds of character in a text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import regex

from pipeline.errors import SettingError
from pipeline.kernels.jit import kernel
from pipeline.kernels.spans import Spans, char_at, spans_of
from pipeline.kernels.tables import character_table
from pipeline.settings import check_share
from pipeline.stages.base import Stage, Verdict, first_reason

SYMBOL, SPACE, NUMBER, LETTER, WANTED_LETTER = range(5)


@dataclass
class FilterScript(Stage):
    """Keeps a record if at least `min_share` of its letters are in `script`: one or more of
    Unicode's names, such as Han, Latin or Cyrillic."""

    script: str | Sequence[str] = "Han"
    min_share: float = 0.5

    def __post_init__(self) -> None:
        check_share(min_share=self.min_share)
        self.script = [self.script] if isinstance(self.script, str) else list(self.script)
        try:
            _kinds(tuple(self.script))
        except regex.error:
            raise SettingError(f"{self.script} must be Unicode scripts, as Han or Latin.") from None

    def apply(self, batch: pa.RecordBatch) -> Verdict:
        counts = count_kinds(batch["text"], self.script)
        wanted = share(counts[WANTED_LETTER], counts[LETTER] + counts[WANTED_LETTER])
        return Verdict(batch, first_reason(other_script=wanted < self.min_share))


@dataclass
class FilterSymbols(Stage):
    """Drops a record if over `max_share` of its visible characters are no letters or digits."""

    max_share: float = 0.5

    def __post_init__(self) -> None:
        check_share(max_share=self.max_share)

    def apply(self, batch: pa.RecordBatch) -> Verdict:
        counts = count_kinds(batch["text"])
        symbols = share(counts[SYMBOL], counts.sum(axis=0) - counts[SPACE])
        return Verdict(batch, first_reason(many_symbols=symbols > self.max_share))


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, 1)


def count_kinds(texts: pa.Array, scripts: Sequence[str] = ("Han",)) -> np.ndarray:
    """For each kind of character, its count in each text. Wanted letters are in `scripts`."""
    counts = np.zeros((len(texts), WANTED_LETTER + 1), np.int64)
    _count(spans_of(texts), _kinds(tuple(scripts)), counts)
    return counts.T


@cache
def _kinds(scripts: tuple[str, ...]) -> np.ndarray:
    wanted = "".join(rf"\p{{Script={regex.escape(name)}}}" for name in scripts)
    classes = {r"\s": SPACE, r"\p{N}": NUMBER, r"[\p{L}\p{M}]": LETTER}
    return character_table("kinds", classes | {rf"[[{wanted}]--\p{{P}}]": WANTED_LETTER})


@kernel
def _count(texts: Spans, kinds: np.ndarray, counts: np.ndarray) -> None:
    for row in range(len(counts)):
        at = np.int64(texts.starts[row])
        while at < texts.ends[row]:
            point, at = char_at(texts.data, at)
            counts[row, kinds[np.uintp(point)]] += 1
