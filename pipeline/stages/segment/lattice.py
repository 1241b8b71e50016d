"""A stretch of text as numbered units, and the dictionary words that start at each."""

from typing import NamedTuple

import numpy as np

from pipeline.kernels.jit import inline
from pipeline.kernels.spans import Spans, char_at
from pipeline.kernels.words import find_word
from pipeline.stages.segment.lexicon import BANNED, Lexicon
from pipeline.stages.segment.tokens import TokenBuffer
from pipeline.stages.segment.trie import child
from pipeline.stages.segment.units import EMOJI, HAN, SIGN, SPACE, unit_end

#: Words up to this long are looked up at every position, without a branch to mispredict.
SHORT = 4
_UNITS_AT_ONCE = 1024


class Lattice(NamedTuple):
    """Scratch arrays with an entry for each unit."""

    offsets: np.ndarray
    codes: np.ndarray
    kinds: np.ndarray
    #: The trie nodes of the 2 to `SHORT` units from here on.
    nodes: np.ndarray
    scores: np.ndarray
    #: The length in units of the word chosen to start here.
    lengths: np.ndarray
    states: np.ndarray


def empty_lattice(texts: Spans) -> Lattice:
    # Room for a text that has no gap at all. Pages that are never touched cost nothing.
    size = int((texts.ends - texts.starts).max(initial=0)) + SHORT + 1
    offsets, codes, lengths = np.empty((3, size), np.int32)
    kinds, states = np.empty((2, size), np.uint8)
    nodes = np.empty((SHORT - 1, size), np.int32)
    return Lattice(offsets, codes, kinds, nodes, np.empty(size), lengths, states)


@inline
def is_gap(lattice: Lattice, i: int) -> bool:
    """Whether no word can include unit `i` together with another."""
    return (lattice.codes[np.uintp(i)] == 0) & (lattice.kinds[np.uintp(i)] < HAN)


@inline
def read_units(data: np.ndarray, at: int, end: int, lexicon: Lexicon, lattice: Lattice) -> int:
    """Fill the lattice from byte `at` to the end, or to a gap once it is full. Gives the count."""
    count = 0
    while at < end:
        start, i = at, np.uintp(count)
        point, at = char_at(data, at)
        kind, code = lexicon.kinds[np.uintp(point)], lexicon.codes[np.uintp(point)]
        if lexicon.mixed and (kind >= EMOJI) & (kind != HAN) & (kind != SIGN):
            first_end, at = at, unit_end(data, start, end, lexicon.kinds)
            if at > first_end:
                code = np.int32(find_word(lexicon.long_units, data, start, at) + 1)
        lattice.offsets[i], lattice.codes[i], lattice.kinds[i] = start, code, kind
        count += 1
        if count >= _UNITS_AT_ONCE and is_gap(lattice, count - 1):
            break
    lattice.offsets[count] = at
    for past in range(count, count + SHORT):
        lattice.codes[past] = lattice.kinds[past] = 0
    return count


@inline
def find_short_words(nodes: np.ndarray, lattice: Lattice, count: int) -> None:
    """One length at a time, so that the processor has many reads under way at once."""
    for i in range(count):
        lattice.nodes[0, i] = child(nodes, lattice.codes[i], lattice.codes[i + 1])
    for level in range(1, SHORT - 1):
        for i in range(count):
            code = lattice.codes[i + level + 1]
            lattice.nodes[level, i] = child(nodes, lattice.nodes[level - 1, i], code)


@inline
def weight_of(lexicon: Lexicon, lattice: Lattice, first: int, last: int) -> float:
    node = lattice.codes[first]
    for i in range(first + 1, last):
        node = child(lexicon.nodes, node, lattice.codes[i])
    return lexicon.nodes[node].weight


@inline
def next_word(lexicon: Lexicon, lattice: Lattice, i: int, node: int, size: int) -> tuple[int, int]:
    """The node and size of the next longer word at unit `i`, from those of a prefix; or node 0."""
    while node:
        node, size = child(lexicon.nodes, node, lattice.codes[i + size]), size + 1
        if lexicon.nodes[node].weight > BANNED:
            break
    return node, size


@inline
def emit(lattice: Lattice, i: int, tokens: TokenBuffer, total: int) -> tuple[int, int]:
    """Write the word chosen at unit `i`, unless it is a space. Gives the new total and unit."""
    unit = np.uintp(i)
    following = i + abs(lattice.lengths[unit])
    tokens.starts[np.uintp(total)] = lattice.offsets[unit]
    tokens.ends[np.uintp(total)] = lattice.offsets[np.uintp(following)]
    return total + (lattice.kinds[unit] != SPACE), following
