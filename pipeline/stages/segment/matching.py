"""Maximum matching: always the longest dictionary word, from the left, the right or both."""

import numpy as np
import pyarrow as pa

from pipeline.kernels.cuts import Cuts, TokenBuffer, finished, token_buffer
from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.spans import Spans, spans_of
from pipeline.stages.segment.lattice import (
    Lattice,
    emit,
    empty_lattice,
    is_gap,
    next_word,
    read_units,
)
from pipeline.stages.segment.lexicon import Lexicon

FORWARD, BACKWARD, BIDIRECTIONAL = range(3)


def cut_longest(texts: pa.Array, lexicon: Lexicon, direction: int) -> Cuts:
    spans = spans_of(texts)
    tokens = token_buffer(spans)
    _cut(spans, lexicon, direction, empty_lattice(spans), tokens)
    return finished(spans, tokens)


@kernel
def _cut(
    texts: Spans, lexicon: Lexicon, direction: int, lattice: Lattice, tokens: TokenBuffer
) -> None:
    ending = lattice.open_units
    tokens.offsets[0] = total = 0
    for row in range(len(texts.starts)):
        at, end = np.int64(texts.starts[row]), np.int64(texts.ends[row])
        while at < end:
            count = read_units(texts.data, at, end, lexicon, lattice)
            _find_longest(lexicon, lattice, ending, count)
            first = 0
            for last in range(1, count + 1):
                if direction != FORWARD and (last == count or is_gap(lattice, last - 1)):
                    if direction == BACKWARD or _backward_wins(lattice, ending, first, last):
                        _go_backward(lattice, ending, first, last)
                    first = last
            i = 0
            while i < count:
                total, i = emit(lattice, i, tokens, total)
            at = np.int64(lattice.offsets[count])
        tokens.offsets[row + 1] = total


@inline
def _find_longest(lexicon: Lexicon, lattice: Lattice, ending: np.ndarray, count: int) -> None:
    """The longest word that starts at each unit, and the longest that ends before each."""
    for i in range(count + 1):
        ending[i] = lattice.lengths[i] = 1
    for i in range(count):
        node, size = next_word(lexicon, lattice, i, lattice.codes[i], 1)
        while node:
            lattice.lengths[i], ending[i + size] = size, max(ending[i + size], size)
            node, size = next_word(lexicon, lattice, i, node, size)


@inline
def _backward_wins(lattice: Lattice, ending: np.ndarray, first: int, last: int) -> bool:
    """In one clause: fewer words win, then fewer single units, then backward."""
    words = singles = 0
    i = first
    while i < last:
        words, singles, i = words + 1, singles + (lattice.lengths[i] == 1), i + lattice.lengths[i]
    while i > first:
        words, singles, i = words - 1, singles - (ending[i] == 1), i - ending[i]
    return words > 0 or (words == 0 and singles >= 0)


@inline
def _go_backward(lattice: Lattice, ending: np.ndarray, first: int, last: int) -> None:
    while last > first:
        lattice.lengths[last - ending[last]] = ending[last]
        last -= ending[last]
