"""Units: the smallest pieces that a word is made of.

For jieba's cuts a unit is a character. For `mixed`, a Latin word, number, URL, e-mail address or
emoji is one unit too. Dictionary words are matched unit by unit, so none can end inside those.
"""

from functools import cache

import numpy as np
import pyarrow as pa

from pipeline.kernels.ascii import is_alphanumeric, is_digit
from pipeline.kernels.cuts import Cuts, finished, token_buffer
from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.spans import Spans, char_at, spans_of
from pipeline.kernels.tables import character_table

# From HAN up, neighbours may join into a word that no dictionary has.
SPACE, OTHER, EMOJI, FLAG, MARK, HAN, SIGN, LETTER, DIGIT = range(9)
FIRST_HAN, LAST_HAN = 0x4E00, 0x9FD5

_JOINER, _APOSTROPHE = 0x200D, ord("’")
_LONGEST_MAILBOX = 64
_MAILBOX_SIGNS = tuple(b"._%+-")
_NOT_IN_URL = tuple(b'"<>\\^`{|}')
_NOT_ENDING_URL = tuple(b".,;:!?'*([")


@cache
def character_kinds(mixed: bool) -> np.ndarray:
    classes = {"[^ ]": OTHER}
    if mixed:
        classes |= {
            r"[\p{L}--\p{Han}]": LETTER,
            r"[\p{Nd}¹²³⁰⁴-⁹₀-₉¼-¾⅐-⅞]": DIGIT,
            r"\p{Extended_Pictographic}": EMOJI,
            r"\p{Regional_Indicator}": FLAG,
            r"[\p{M}\p{Emoji_Modifier}\u200c\u200d\U000e0020-\U000e007f]": MARK,
        }
    else:
        classes |= {"[a-zA-Z]": LETTER, "[0-9]": DIGIT}
    classes |= {
        r"[+#&._%\-]": SIGN,
        f"[{chr(FIRST_HAN)}-{chr(LAST_HAN)}]": HAN,
        r"[\s\x1c-\x1f]": SPACE,
    }
    return character_table("segment", classes)


@kernel
def unit_end(data: np.ndarray, start: int, end: int, kinds: np.ndarray) -> int:
    """Where the `mixed` unit that begins at byte `start` ends."""
    point, at = char_at(data, start)
    kind = kinds[point]
    if kind >= LETTER:
        at = _word_end(data, start, end, kinds)
        if at < end and data[at] > 32:
            at = max(at, _url_end(data, start, at, end), _address_end(data, start, end))
    elif kind == EMOJI or kind == FLAG:
        at = _emoji_end(data, at, end, kinds, kind == FLAG)
    return at


@inline
def _byte(data: np.ndarray, at: int, end: int) -> int:
    return data[at] & 0xFF if at < end else 0


@inline
def _word_end(data: np.ndarray, start: int, end: int, kinds: np.ndarray) -> int:
    """Letters, digits and marks, with the signs that belong inside a word or a number."""
    at = part = start
    while True:
        while at < end and is_alphanumeric(data[np.uintp(at)]):
            at += 1
        if at == end or data[at] == 32:
            return at
        point, following = char_at(data, at)
        if kinds[point] < LETTER and kinds[point] != MARK:
            if point == ord("%") and is_digit(data[at - 1]):
                return following
            if following == end or not _links(data, part, at, end, kinds):
                return at
            part = following
        at = following


@inline
def _links(data: np.ndarray, part: int, at: int, end: int, kinds: np.ndarray) -> bool:
    """Whether the sign at `at` ties the letters or digits since `part` to those after it."""
    sign, following = char_at(data, at)
    next_kind = kinds[char_at(data, following)[0]]
    if next_kind < LETTER:
        return False
    in_number = is_digit(data[at - 1]) and next_kind == DIGIT
    if sign == ord("'") or sign == _APOSTROPHE:
        return next_kind == LETTER
    if sign == ord("."):  # 3.14, and U.S but not "end.Next"
        initials = at - part == 1 and next_kind == LETTER and not is_digit(data[part])
        return in_number or (initials and not is_alphanumeric(_byte(data, following + 1, end)))
    if sign == ord(","):  # 1,000 but not 1,2
        return in_number and digits_end(data, following, end) - following == 3
    if sign == ord("-"):  # e-mail and COVID-19, but not a range
        return not in_number
    return sign == ord("_") or (sign == ord(":") and in_number)


@inline
def digits_end(data: np.ndarray, at: int, end: int) -> int:
    while at < end and is_digit(data[at]):
        at += 1
    return at


@inline
def _url_end(data: np.ndarray, start: int, at: int, end: int) -> int:
    """The end of a URL whose first word runs from `start` to `at`, or 0."""
    scheme = data[at] == ord(":") and _byte(data, at + 1, end) == _byte(data, at + 2, end) == 47
    www = at - start == 3 and data[start] == data[start + 1] == data[start + 2] == ord("w")
    if not (scheme or (www and data[at] == ord("."))):
        return 0
    depth = last = 0
    while at < end and 32 < data[at] < 127 and data[at] not in _NOT_IN_URL:
        byte = data[at]
        depth += (byte == ord("(") or byte == ord("[")) - (byte == ord(")") or byte == ord("]"))
        if depth < 0:
            break
        at += 1
        if byte not in _NOT_ENDING_URL:
            last = at
    return last


@inline
def _address_end(data: np.ndarray, at: int, end: int) -> int:
    """The end of an e-mail address that starts at `at`, or 0."""
    limit = min(end, at + _LONGEST_MAILBOX)
    while at < limit and (is_alphanumeric(data[at]) or data[at] in _MAILBOX_SIGNS):
        at += 1
    if _byte(data, at, end) != ord("@"):
        return 0
    labels = 0
    while (labels == 0 or _byte(data, at, end) == ord(".")) and is_alphanumeric(
        _byte(data, at + 1, end)
    ):
        labels += 1
        at += 1
        while is_alphanumeric(_byte(data, at, end)) or _byte(data, at, end) == ord("-"):
            at += 1
    return at if labels > 1 else 0


@inline
def _emoji_end(data: np.ndarray, at: int, end: int, kinds: np.ndarray, half_flag: bool) -> int:
    joined = False
    while at < end:
        point, following = char_at(data, at)
        kind = kinds[point]
        if not (kind == MARK or (joined and kind == EMOJI) or (half_flag and kind == FLAG)):
            break
        at, joined, half_flag = following, point == _JOINER, False
    return at


CHARACTERS, UNITS, VISIBLE_CHARACTERS, BETWEEN_SPACES = range(4)


def split_plainly(texts: pa.Array, into: int) -> Cuts:
    spans = spans_of(texts)
    tokens = token_buffer(spans)
    _split(spans, character_kinds(True), into, *tokens)
    return finished(spans, tokens)


@kernel
def _split(
    texts: Spans,
    kinds: np.ndarray,
    into: int,
    starts: np.ndarray,
    ends: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Cut without a dictionary, into one of the four things above."""
    data = texts.data
    offsets[0] = count = 0
    for row in range(len(texts.starts)):
        at, end = np.int64(texts.starts[row]), np.int64(texts.ends[row])
        while at < end:
            starts[count] = start = at
            point, at = char_at(data, at)
            if kinds[point] == SPACE and into >= VISIBLE_CHARACTERS:
                continue
            if into == UNITS:
                at = unit_end(data, start, end, kinds)
            while into == BETWEEN_SPACES and at < end:
                point, following = char_at(data, at)
                if kinds[np.uintp(point)] == SPACE:
                    break
                at = following
            ends[count] = at
            count += 1
        offsets[row + 1] = count
