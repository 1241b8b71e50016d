"""A record for each sentence."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from pipeline.columns import with_columns
from pipeline.errors import SettingError
from pipeline.kernels.ascii import is_letter
from pipeline.kernels.cuts import TokenBuffer, finished, token_buffer
from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.spans import Spans, char_at, gather, spans_of
from pipeline.kernels.tables import character_table
from pipeline.kernels.words import WordArrays, WordTable, find_word
from pipeline.stages.base import Stage

_OTHER, _LOWER, _HAN, _CLOSER, _SPACE, _BREAK, _STOP, _WIDE_STOP = range(8)
_ABBREVIATIONS = (
    "Mr Mrs Ms Dr Prof Rev Hon St Mt Ft Jr Sr Gen Col Lt Sgt Capt Gov Sen Rep No Nos Fig Vol Ch "
    "Jan Feb Aug Sep Sept Oct Nov Dec vs cf al ca pp approx vol fig"
).split()


@dataclass
class SplitSentences(Stage):
    """Splits Chinese and English text into sentences. Each keeps its record's place and fields,
    and gets its number, from 1, in `sentence`."""

    gives = ("sentence",)
    before_tokens = True

    def apply(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        if "target" in batch.schema.names:
            raise SettingError("SplitSentences would part each text from its target.")
        texts = spans_of(batch["text"])
        found = token_buffer(texts, len(batch) + int(texts.ends[-1] - texts.starts[0]))
        _split(texts, _kinds(), _abbreviations().arrays, found)
        sentences, offsets = finished(texts, found)
        rows = np.repeat(np.arange(len(batch)), np.diff(offsets))
        numbers = pa.array(np.arange(1, len(rows) + 1) - offsets[rows])
        others = batch.drop_columns("text").take(rows)
        return with_columns(others, text=gather(sentences), sentence=numbers)


@cache
def _kinds() -> np.ndarray:
    classes = {r"\p{Ll}": _LOWER, r"\p{Han}": _HAN, r"[\p{Pe}\p{Pf}\"']": _CLOSER, r"\s": _SPACE}
    classes |= {r"\n": _BREAK, "[.!?…]": _STOP, "[。！？｡]": _WIDE_STOP}
    return character_table("sentences", classes)


@cache
def _abbreviations() -> WordTable:
    return WordTable.of(pa.array(_ABBREVIATIONS))


@kernel
def _split(texts: Spans, kinds: np.ndarray, short: WordArrays, out: TokenBuffer) -> None:
    data = texts.data
    out.offsets[0] = count = 0
    for row in range(len(texts.starts)):
        end = np.int64(texts.ends[row])
        start = at = last = _past(data, np.int64(texts.starts[row]), end, kinds, _SPACE, _BREAK)
        before = _OTHER
        while at < end:
            point, following = char_at(data, at)
            kind = kinds[np.uintp(point)]
            if kind < _BREAK:
                last = last if kind == _SPACE else following
            else:
                if kind != _BREAK:
                    following = _past(data, following, end, kinds, _STOP, _WIDE_STOP)
                    following = last = _past_closers(data, start, following, end, kinds)
                following = _past(data, following, end, kinds, _SPACE, _BREAK)
                if following < end and _ends(
                    data, start, at, last, following, before, kinds, short
                ):
                    out.starts[count], out.ends[count] = start, last
                    count, start = count + 1, following
            at, before = following, kind
        out.starts[count], out.ends[count] = start, last
        out.offsets[row + 1] = count = count + 1


@inline
def _past(data: np.ndarray, at: int, end: int, kinds: np.ndarray, low: int, high: int) -> int:
    while at < end:
        point, following = char_at(data, at)
        if not low <= kinds[point] <= high:
            break
        at = following
    return at


@inline
def _past_closers(data: np.ndarray, start: int, at: int, end: int, kinds: np.ndarray) -> int:
    """A straight quote closes only if the sentence has opened one, or a space follows."""
    past = _past(data, at, end, kinds, _CLOSER, _CLOSER)
    if at < past < end and data[at] == ord('"') and data[past] > 32:
        for opening in range(at - 1, start - 1, -1):
            if data[opening] == ord('"'):
                return past
        return at
    return past


@inline
def _ends(
    data: np.ndarray,
    start: int,
    at: int,
    last: int,
    following: int,
    before: int,
    kinds: np.ndarray,
    short: WordArrays,
) -> bool:
    """Whether the mark at `at` ends the sentence at `last`, given what starts at `following`."""
    point, next_point = char_at(data, at)[0], char_at(data, following)[0]
    kind, goes_on = kinds[point], kinds[next_point] == _LOWER
    if next_point == ord(",") or next_point == ord("，") or next_point == ord("、"):
        return False
    if kind == _WIDE_STOP or (before == _HAN and point != ord(".") and point != ord("…")):
        return True
    if kind == _BREAK:  # A wrapped line goes on in lower case.
        return not goes_on
    if following == last or (goes_on and data[following - 1] != 10):
        return False
    word = at
    while word > start and is_letter(data[word - 1]):
        word -= 1
    is_initial = at - word == 1 and (word == start or data[word - 1] in (32, 40, 46))
    return point != ord(".") or not (is_initial or find_word(short, data, word, at) >= 0)
