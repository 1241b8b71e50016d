"""What a trained segmenter sees at each unit: characters, their classes and the dictionary's cut.

A feature is hashed to a row of weights. The row votes on the states of four units: the one before
its own, its own and the two after. So one read serves a feature at all its positions.

Stored models depend on every detail here. A change needs a new `weights.VERSION`.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy import uint64

from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.spans import Spans, allocate, char_at, spans_of
from pipeline.kernels.tables import CODE_POINTS
from pipeline.kernels.words import WordArrays, WordTable, find_word
from pipeline.stages.segment.lattice import (
    SHORT,
    Lattice,
    empty_lattice,
    find_words,
    read_units,
)
from pipeline.stages.segment.lexicon import BANNED, Lexicon
from pipeline.stages.segment.likeliest import BEGIN, END, MIDDLE, SINGLE, choose_likeliest
from pipeline.stages.segment.units import DIGIT, LETTER, SPACE

TEMPLATES, REACH, STATES = 6, 4, 4
#: Among `Units.fixed`, beside the four states.
FREE, GAP = 4, 5

_NUMERAL, _DATE = DIGIT + 1, DIGIT + 2
_LONGEST = 5  # Longer words and numbers count as this long.


class Units(NamedTuple):
    """The units of some texts. A long text is several runs, which are labelled separately."""

    #: Each unit's rows of weights.
    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    #: The state that a user's word imposes, `FREE`, or `GAP` for a space.
    fixed: np.ndarray
    #: The first unit of each run and the first run of each text, with one more for the end.
    runs: np.ndarray
    texts: np.ndarray


class _Scratch(NamedTuple):
    symbols: np.ndarray
    classes: np.ndarray
    #: The unit's state in the dictionary's cut, and the length of its word there.
    places: np.ndarray
    #: A hash of that word and of the unit's position in it, or 0 if the word is short.
    words: np.ndarray


def describe(texts: pa.Array, lexicon: Lexicon, kept_whole: WordTable, row_count: int) -> Units:
    """`row_count` is a power of two."""
    spans = spans_of(texts)
    size, lattice = int((spans.ends - spans.starts).sum()), empty_lattice(spans)
    units = Units(
        allocate(size * TEMPLATES, np.uint32).reshape(size, TEMPLATES),
        allocate(size, np.int32),
        allocate(size, np.int32),
        allocate(size, np.uint8),
        allocate(size + 1, np.int32),
        allocate(len(texts) + 1, np.int32),
    )
    scratch = _Scratch(*np.empty((4, len(lattice.codes)), np.int32))
    tables = lexicon, _special_classes(), kept_whole.arrays, kept_whole.count > 0
    runs = _describe(spans, *tables, row_count - 1, lattice, scratch, units)
    rows, starts, ends, fixed = (array[: units.runs[runs]] for array in units[:4])
    return Units(rows, starts, ends, fixed, units.runs[: runs + 1], units.texts)


@cache
def _special_classes() -> np.ndarray:
    classes = np.zeros(CODE_POINTS, np.uint8)
    classes[list(map(ord, "○〇零一二两三四五六七八九十百千万亿"))] = _NUMERAL
    classes[list(map(ord, "年月日时分秒"))] = _DATE
    return classes


@kernel
def _describe(
    texts: Spans,
    lexicon: Lexicon,
    special: np.ndarray,
    kept_whole: WordArrays,
    keeps_words: bool,
    mask: int,
    lattice: Lattice,
    scratch: _Scratch,
    units: Units,
) -> int:
    """Gives the number of runs."""
    units.runs[0] = units.texts[0] = runs = 0
    for text in range(len(texts.starts)):
        at, end = np.int64(texts.starts[text]), np.int64(texts.ends[text])
        while at < end:
            count, first = read_units(texts.data, at, end, lexicon, lattice), units.runs[runs]
            find_words(lexicon, lattice, count)
            choose_likeliest(lexicon, lattice, count)
            _read_symbols(texts.data, special, lattice, scratch, count)
            _follow_dictionary(lattice, scratch, count)
            _list_rows(lattice, scratch, count, uint64(mask), units, first)
            if keeps_words:
                _fix_words(texts.data, kept_whole, lattice, scratch, count, units.fixed[first:])
            runs, at = runs + 1, np.int64(lattice.offsets[count])
            units.runs[runs] = first + count
        units.texts[text + 1] = runs
    return runs


@inline
def _read_symbols(
    data: np.ndarray, special: np.ndarray, lattice: Lattice, scratch: _Scratch, count: int
) -> None:
    """A character stands for itself; Latin words, and numbers of one length, are all alike."""
    for i in range(count):
        start, end, kind = np.int64(lattice.offsets[i]), lattice.offsets[i + 1], lattice.kinds[i]
        symbol = char_at(data, start)[0]
        scratch.classes[i] = max(kind, special[np.uintp(symbol)])
        if kind == SPACE:
            symbol = 0
        elif kind >= LETTER:
            length = 0 if data[end - 1] == ord("%") else min(end - start, _LONGEST)
            symbol = CODE_POINTS + 8 * kind + (length if kind == DIGIT else 0)
        scratch.symbols[i] = symbol
    for past in range(count, count + 2):
        scratch.symbols[past] = scratch.classes[past] = scratch.places[past] = 0


@inline
def _follow_dictionary(lattice: Lattice, scratch: _Scratch, count: int) -> None:
    first = length = word = 0
    for i in range(count):
        if i == first + length:
            first, length, word = i, lattice.lengths[i], 0
            for part in range(first, first + length * (length > 2)):
                word = _mix(word, scratch.symbols[part])
        state = _state(i == first, i == first + length - 1)
        scratch.places[i] = STATES * min(length, _LONGEST) + state
        scratch.words[i] = _mix(word, i - first) * (length > 2)


@inline
def _state(begins: bool, ends: bool) -> int:
    return (SINGLE if ends else BEGIN) if begins else (END if ends else MIDDLE)


@inline
def _list_rows(
    lattice: Lattice,
    scratch: _Scratch,
    count: int,
    mask: np.uint64,
    units: Units,
    first: int,
) -> None:
    symbols, classes, places, words = scratch
    class_before = 0
    for i in range(count):
        symbol, place, unit = symbols[i], places[i], np.uintp(first + i)
        # How common the word of two units is that starts here, and which longer ones do.
        pair = lattice.weights[1, i]
        starting = np.int64(max(pair, -20.0) / -2)
        for level in range(1, SHORT - 1):
            is_word = lattice.weights[level + 1, i] > BANNED
            starting = 2 * starting + is_word
        repeats = 2 * (symbol == symbols[i + 1]) + (symbol == symbols[i + 2])
        around = class_before << 8 | classes[i] << 4 | classes[i + 1]
        features = (
            (symbol, 0),
            (symbol, np.int64(symbols[i + 1])),
            (symbol, np.int64(place)),
            (words[i], 0),
            (place, np.int64(places[i + 1]) << 8 | starting),
            (np.int32(around), np.int64(repeats)),
        )
        for template in range(TEMPLATES):
            one, other = features[template]
            units.rows[unit, template] = uint64(_mix(one, other << 3 | template)) & mask
        units.starts[unit], units.ends[unit] = lattice.offsets[i], lattice.offsets[i + 1]
        units.fixed[unit] = GAP if lattice.kinds[i] == SPACE else FREE
        class_before = classes[i]


@inline
def _fix_words(
    data: np.ndarray,
    words: WordArrays,
    lattice: Lattice,
    scratch: _Scratch,
    count: int,
    fixed: np.ndarray,
) -> None:
    """Where the dictionary's cut has one of `words`, that cut stands."""
    first = 0
    while first < count:
        last = first + lattice.lengths[first]
        start, end = np.int64(lattice.offsets[first]), np.int64(lattice.offsets[last])
        if find_word(words, data, start, end) >= 0:
            for i in range(first, last):
                fixed[i] = scratch.places[i] % STATES
        first = last


@inline
def _mix(one: int, other: int) -> Any:
    """31 bits that depend on all the bits of two numbers below 2**32."""
    bits = (uint64(one) << uint64(32) ^ uint64(other)) * uint64(0x9E3779B97F4A7C15)
    return np.int64((bits ^ bits >> uint64(32)) * uint64(0xBF58476D1CE4E5B9) >> uint64(33))
