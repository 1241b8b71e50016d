"""Where a text holds personal data.

A kernel finds the few stretches that could, and only those meet the patterns.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from pipeline.kernels.ascii import FULL_WIDTH_SHIFT
from pipeline.kernels.cuts import TokenBuffer, finished, token_buffer
from pipeline.kernels.jit import kernel
from pipeline.kernels.spans import Spans, char_at, gather, spans_of
from pipeline.kernels.tables import character_table

_MAILBOX = r"[A-Za-zÀ-ɏ0-9._%+'-]"
_DATE = r"\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])"
_PHONES = (
    r"(?:(?:\+|00)?86[-. ]?|\(\+?86\) ?)?1[3-9]\d(?:[-. ]?\d){8}",  # A mobile in China
    r"(?:\+|00(?=\d\d?[- (]))[1-9](?:[-. ()]{0,2}\d){7,14}",  # With a country code
    r"(?:\(0\d{2,4}\) ?|0[1-9]\d{1,3}[- ]?)\d{3,4}[- ]?\d{4}",  # With an area code
    r"[48]00[- ]?\d{3}[- ]?\d{4}",  # A service line
    r"(?:1[-. ])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[-. ])\d{3}[-. ]\d{4}",  # North America
)
PATTERNS = {
    "email": rf"(?<!{_MAILBOX}){_MAILBOX}++@[A-Za-zÀ-ɏ0-9-]++(?:\.[A-Za-zÀ-ɏ0-9-]++)+",
    "id": rf"(?<!\d)[1-9]\d{{5}}[- ]?(?:(?:19|20){_DATE}[- ]?\d{{3}}[\dXx]|{_DATE}\d{{3}})(?!\d)",
    "phone": rf"(?<!\d)(?<!\b0\.)(?:{'|'.join(_PHONES)})(?!\d)",
}
_DASHES, _SPACES = "‐‑‒–—−", "\u3000\u00a0\u2002\u2003\u2007\u2009\u200a\u202f"
_NARROW = {point: point - FULL_WIDTH_SHIFT for point in range(0xFF01, 0xFF5F)}
_NARROW |= str.maketrans(_DASHES + _SPACES, "-" * len(_DASHES) + " " * len(_SPACES))
_INVISIBLE = "[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
_OUTSIDE, _GAP, _SIGN, _LETTER, _DIGIT, _AT = range(6)
_FEWEST_DIGITS = 8


@cache
def _pattern(kinds: tuple[str, ...]) -> re.Pattern[str]:
    chosen = (f"(?P<{kind.upper()}>{PATTERNS[kind]})" for kind in PATTERNS if kind in kinds)
    return re.compile("|".join(chosen), re.ASCII)


def visible(text: str) -> str:
    return text if text.isascii() else re.sub(_INVISIBLE, "", text)


def matches(text: str, kinds: Sequence[str]) -> Iterator[re.Match[str]]:
    """They are sought in a copy of equal length that has no full-width forms."""
    return _pattern(tuple(kinds)).finditer(text if text.isascii() else text.translate(_NARROW))


def pieces(texts: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """The texts cut so that each match lies within one suspect piece; each text's offset among
    the pieces; and which are suspect."""
    spans = spans_of(texts)
    found = token_buffer(spans, len(texts) + 2 * int((spans.ends - spans.starts).sum()))
    _cut(spans, _roles(), found)
    cut, offsets = finished(spans, found)
    within = np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
    return gather(cut), offsets, within % 2 == 1


@cache
def _roles() -> np.ndarray:
    classes = {rf"[ (){_SPACES}（）]": _GAP, _INVISIBLE: _SIGN, _MAILBOX: _LETTER}
    classes |= {f"[-.．－{_DASHES}]": _SIGN, "[Ａ-Ｚａ-ｚ＿％＋＇]": _LETTER}
    classes |= {"[0-9０-９]": _DIGIT, "[@＠]": _AT}
    return character_table("mask", classes)


@kernel
def _cut(texts: Spans, roles: np.ndarray, out: TokenBuffer) -> None:
    """Plain and suspect pieces take turns. A stretch is words with digits and the gaps between
    them, or one word; it is suspect if it has an at-sign or enough digits."""
    out.offsets[0] = count = 0
    for row in range(len(texts.starts)):
        at, end = np.int64(texts.starts[row]), np.int64(texts.ends[row])
        out.starts[count] = stretch = at
        digits = in_word = 0
        while at < end:
            start = at
            point, at = char_at(texts.data, at)
            role = roles[np.uintp(point)]
            weight = (role == _DIGIT) + _FEWEST_DIGITS * (role == _AT)
            digits, in_word = digits + weight, in_word | (role == _LETTER) | 2 * (weight > 0)
            ends = (role == _OUTSIDE) | ((role == _GAP) & (in_word == 1))
            if (ends | (at == end)) & (digits >= _FEWEST_DIGITS):
                stop = start if ends else at
                out.ends[count] = out.starts[count + 1] = stretch
                out.ends[count + 1] = out.starts[count + 2] = stop
                count += 2
            if ends:
                stretch, digits = at if role == _OUTSIDE else start, 0
            in_word *= role > _GAP
        out.ends[count] = end
        out.offsets[row + 1] = count = count + 1
