"""Published thresholds for web pages: Gopher's for English, and FineWeb-2's for Chinese."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.columns import token_parts
from pipeline.stages.base import Stage, Verdict, first_reason
from pipeline.stages.filters.characters import LETTER, NUMBER, WANTED_LETTER, count_kinds, share
from pipeline.stages.filters.repetition import FilterRepetition, lines_of, measure

_FEWEST_WORDS, _MOST_WORDS = 50, 100_000
_ENGLISH = FilterRepetition()
_CHINESE = FilterRepetition(0.287, (0.256, 0.201, 0.171), np.linspace(0.198, 0.127, 6).tolist())
_LINE_ENDS = [*".!?\"'…。！？”’」』"]
_LETTERS_PER_HAN = 3


@dataclass
class FilterWeb(Stage):
    """Drops pages that are not running prose. It would drop most headlines and reviews too.

    A record counts as Chinese if it has at least one Han character for every three other letters.
    """

    needs = ("text", "tokens")

    def apply(self, batch: pa.RecordBatch) -> Verdict:
        ids, words, offsets = token_parts(batch["tokens"])
        kinds = count_kinds(words)

        def total(of_each_word: Any) -> np.ndarray:
            return np.diff(np.append(0, np.cumsum(of_each_word[ids], dtype=np.int64))[offsets])

        chinese = total(_LETTERS_PER_HAN * kinds[WANTED_LETTER] - kinds[LETTER]) >= 0
        is_word = kinds[NUMBER:].any(axis=0)
        count = total(is_word)
        mean_length = share(total(is_word * kinds.sum(axis=0)), count)
        with_letter = share(total(kinds[LETTER:].any(axis=0)), np.diff(offsets))
        lines, rows = lines_of(batch["text"])
        ends = pc.is_in(pc.utf8_slice_codeunits(lines, -1), pa.array(_LINE_ENDS)).to_numpy(False)
        ending = share(*(np.bincount(part, minlength=len(batch)) for part in (rows[ends], rows)))
        repetition = measure(batch["tokens"], lines, rows)
        in_english, in_chinese = _ENGLISH.failures(repetition), _CHINESE.failures(repetition)
        reasons = first_reason(
            too_short=count < _FEWEST_WORDS,
            too_long=count > _MOST_WORDS,
            short_words=mean_length < np.where(chinese, 1, 3),
            long_words=mean_length > np.where(chinese, 5, 10),
            few_letters=with_letter < np.where(chinese, 0.735, 0.80),
            **{name: np.where(chinese, in_chinese[name], in_english[name]) for name in in_english},
            few_sentence_ends=ending < np.where(chinese, 0.106, 0.12),
        )
        return Verdict(batch, reasons)
