"""The part of normalising that every text needs, in one pass over its bytes."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.kernels.ascii import FULL_WIDTH_SHIFT, is_alphanumeric, is_digit
from pipeline.kernels.intrinsics import lowest_bit, match32, within32
from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.spans import (
    COPY_SLACK,
    Spans,
    allocate,
    char_at,
    copy_bytes,
    from_buffers,
    spans_of,
)
from pipeline.kernels.tables import character_table

KEEP, SPACE, ODD_SPACE, BREAK, REMOVE, FOLD, FOLD_INSIDE, JOINER, CAPITAL, UNUSUAL = range(10)
_PERCENT, _AT, _CR, _LF, _ESCAPE = map(ord, "％＠\r\n\x1b")


class _Output(NamedTuple):
    data: np.ndarray
    offsets: np.ndarray
    unusual: np.ndarray
    origins: np.ndarray


@cache
def _actions(lowercase: bool) -> np.ndarray:
    capitals = {r"\p{Changes_When_Lowercased}": UNUSUAL, "[A-Z]": CAPITAL}
    classes = (capitals if lowercase else {}) | {
        r"[\P{NFC_QC=Y}\P{ccc=0}]": UNUSUAL,
        r"[\p{Cc}\p{Bidi_Control}\u00ad\u180e\u200b\u2060-\u2064\ufeff]": REMOVE,
        r"[\p{Zs}\t]": ODD_SPACE,
        "[ ]": SPACE,
        r"[\n\v\f\r\x85\u2028\u2029]": BREAK,
        "[０-９Ａ-Ｚａ-ｚ]": FOLD,
        "[．％＠]": FOLD_INSIDE,
        r"[\u200c\u200d]": JOINER,
    }
    return character_table("normalize", classes)


def clean(
    texts: pa.Array, lowercase: bool, trace: bool = False
) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """The cleaned texts; which of them still need Unicode's own composing or lower-casing; and,
    with `trace`, the input byte behind each output character of the first text."""
    spans = spans_of(texts)
    size = int((spans.ends - spans.starts).sum()) + COPY_SLACK
    out = _Output(
        allocate(size, np.uint8),
        allocate(len(texts) + 1, np.int32),
        np.zeros(len(texts), np.bool_),
        np.empty(size if trace else 0, np.int32),
    )
    _clean(spans, _actions(lowercase), lowercase, out)
    origins = out.origins
    if trace:
        origins = origins[np.flatnonzero(out.data[: out.offsets[1]] & 0xC0 != 0x80)]
    return from_buffers(out.data, out.offsets), out.unusual, origins


@kernel
def _clean(texts: Spans, actions: np.ndarray, lowercase: bool, out: _Output) -> None:
    """Copy each run that needs no change, then deal with the one character that ended it."""
    data = texts.data
    out.offsets[0] = size = 0
    for row in range(len(texts.starts)):
        at, end, first = np.int64(texts.starts[row]), np.int64(texts.ends[row]), size
        while True:
            after_space = size == first or out.data[size - 1] <= 32
            run_end = _unchanged_until(data, at, end, actions, after_space)
            size = _copy(data, at, run_end, out, size)
            if run_end == end:
                break
            point, at = char_at(data, run_end)
            action = actions[point]
            before = _char_before(out.data, first, size)
            after = _char_after(data, at, end, actions, action)
            result = _replacement(action, point, before, after)
            if point == _ESCAPE:
                at = _past_colour_code(data, at, end)
            size -= result == _LF and before == 32
            if result == point != 0:
                out.unusual[row] |= action == UNUSUAL
                size = _copy(data, run_end, at, out, size)
            elif result:
                out.data[size] = result + 32 * (lowercase and 65 <= result <= 90)
                if len(out.origins):
                    out.origins[size] = run_end
                size += 1
        while size > first and out.data[size - 1] <= 32:
            size -= 1
        out.offsets[row + 1] = size


@inline
def _unchanged_until(data: np.ndarray, at: int, end: int, actions: np.ndarray, space: bool) -> int:
    while at + 32 <= len(data) and at < end:
        doubts = _doubts(data, at, actions[ord("A")] == CAPITAL, space)
        while doubts and at + lowest_bit(doubts) < end:
            place, doubts = at + lowest_bit(doubts), doubts & doubts - 1
            if actions[np.uintp(char_at(data, place)[0])] != KEEP:
                return place
        at, space = at + 32, data[np.uintp(at + 31)] == 32
    while at < end:
        is_start = data[at] & 0xC0 != 0x80
        action = actions[np.uintp(char_at(data, at)[0])] if is_start else KEEP
        if action + space > SPACE:
            return at
        at, space = at + 1, action == SPACE
    return end


@inline
def _doubts(data: np.ndarray, at: int, lowercase: bool, after_space: bool) -> int:
    """A bit for each of 32 bytes that starts no common Han, plain ASCII or single space."""
    spaces = match32(data, at, 32)
    plain = within32(data, at, 33, 126) & ~(within32(data, at, 65, 90) if lowercase else 0)
    plain |= within32(data, at, 0x80, 0xBF) | within32(data, at, 0xE4, 0xE9)
    return ~(plain | spaces & ~(spaces << 1 | after_space)) & 0xFFFFFFFF


@inline
def _copy(data: np.ndarray, start: int, end: int, out: _Output, size: int) -> int:
    if len(out.origins):
        for at in range(start, end):
            out.origins[size + at - start] = at
    return copy_bytes(data, start, end, out.data, size)


@inline
def _char_before(data: np.ndarray, first: int, at: int) -> int:
    if at == first:
        return 0
    at -= 1
    while data[at] & 0xC0 == 0x80:
        at -= 1
    return char_at(data, at)[0]


@inline
def _past_colour_code(data: np.ndarray, at: int, end: int) -> int:
    """Past the `[1;32m` that follows an escape in a terminal's output, if there is one."""
    final = at + 1
    while final < end and (is_digit(data[final]) or data[final] == ord(";")):
        final += 1
    is_code = final < end and data[at] == ord("[") and is_alphanumeric(data[final])
    return final + 1 if is_code else at


@inline
def _char_after(data: np.ndarray, at: int, end: int, actions: np.ndarray, action: int) -> int:
    """Past the invisible characters, which must not sway the fate of the one with `action`."""
    while at < end and action != REMOVE:
        point, at = char_at(data, at)
        if actions[point] != REMOVE and (actions[point] != JOINER or action == JOINER):
            return point
    return 0


@inline
def _replacement(action: int, point: int, before: int, after: int) -> int:
    """What stands for `point`: itself, an ASCII character, or 0 for nothing.

    `before` is already cleaned and `after` is not; either is 0 at an end of the text.
    """
    if action == SPACE or action == ODD_SPACE:
        return 32 if before > 32 else 0
    if action == BREAK:
        return 0 if before == 0 or (point == _CR and after == _LF) else _LF
    if action == FOLD:
        return point - FULL_WIDTH_SHIFT
    if action == FOLD_INSIDE:
        return point - FULL_WIDTH_SHIFT if _in_number_or_address(point, before, after) else point
    if action == JOINER:
        return point if _joins(before) and _joins(after) else 0
    if action == CAPITAL:
        return point + 32
    return 0 if action == REMOVE else point


@inline
def _in_number_or_address(point: int, before: int, after: int) -> bool:
    if point == _PERCENT:
        return is_digit(before)
    if after > FULL_WIDTH_SHIFT:
        after -= FULL_WIDTH_SHIFT
    if is_digit(before) and point != _AT:
        return is_digit(after)  # Not the full stop in a list's "１．ＧＤＰ".
    return is_alphanumeric(before) and is_alphanumeric(after)


@inline
def _joins(point: int) -> bool:
    """Whether a joiner means something beside it: in Arabic and Indic scripts, and in emoji."""
    return (
        0x600 <= point < 0x1100
        or 0x1780 <= point < 0x1E00
        or 0x2190 <= point < 0x2C00
        or point == 0xFE0F
        or 0x1F000 <= point < 0x20000
    )
