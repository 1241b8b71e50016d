"""A stretch of text as numbered units, and the dictionary words that start at each."""

from typing import Any, NamedTuple

import numpy as np

from pipeline.kernels.cuts import TokenBuffer
from pipeline.kernels.intrinsics import prefetch
from pipeline.kernels.jit import inline
from pipeline.kernels.spans import Spans, char_at
from pipeline.kernels.words import find_word
from pipeline.stages.segment.lexicon import BANNED, Lexicon
from pipeline.stages.segment.trie import child
from pipeline.stages.segment.units import EMOJI, HAN, SIGN, SPACE, unit_end

#: Words up to this long are looked up and compared without a branch to mispredict.
SHORT = 4
_UNITS_AT_ONCE = 1024


class Lattice(NamedTuple):
    """Scratch arrays with an entry for each unit."""

    offsets: np.ndarray
    codes: np.ndarray
    kinds: np.ndarray
    #: The weights of the words of 1 to `SHORT` units from here on, and of the next longer word.
    weights: np.ndarray
    #: Not by unit: the units at which a word may go on, and the trie node that each has reached.
    open_units: np.ndarray
    open_nodes: np.ndarray
    scores: np.ndarray
    #: The length in units of the word chosen to start here.
    lengths: np.ndarray
    #: Whether this unit and the next are both left single, and may form a new word.
    loose_pairs: np.ndarray
    states: np.ndarray


def empty_lattice(texts: Spans) -> Lattice:
    # Room for a text that has no gap at all. Pages that are never touched cost nothing.
    size = int((texts.ends - texts.starts).max(initial=0)) + SHORT + 1
    offsets, codes, lengths, units, nodes = np.empty((5, size), np.int32)
    kinds, loose_pairs, states = np.empty((3, size), np.uint8)
    weights, scores = np.empty((SHORT + 1, size)), np.empty(size)
    return Lattice(
        offsets, codes, kinds, weights, units, nodes, scores, lengths, loose_pairs, states
    )


@inline
def is_gap(lattice: Lattice, i: int) -> bool:
    """Whether no word can include unit `i` together with another."""
    return (lattice.codes[np.uintp(i)] == 0) & (lattice.kinds[np.uintp(i)] < HAN)


@inline
def read_units(data: np.ndarray, at: int, end: int, lexicon: Lexicon, lattice: Lattice) -> int:
    """Fill the lattice from byte `at` to the end, or to a gap once it is full. Gives the count."""
    count, base = 0, np.int32(0)
    while at < end:
        start, i = at, np.uintp(count)
        point, at = char_at(data, at)
        kind, code = lexicon.kinds[np.uintp(point)], lexicon.codes[np.uintp(point)]
        if lexicon.mixed and (kind >= EMOJI) & (kind != HAN) & (kind != SIGN):
            first_end, at = at, unit_end(data, start, end, lexicon.kinds)
            if at > first_end:
                code = np.int32(find_word(lexicon.long_units, data, start, at) + 1)
        lattice.offsets[i], lattice.codes[i], lattice.kinds[i] = start, code, kind
        prefetch(lexicon.nodes, np.uint32(base + code))  # For `find_words`.
        count, base = count + 1, lexicon.nodes[np.uint32(code)].base
        if count >= _UNITS_AT_ONCE and is_gap(lattice, count - 1):
            break
    lattice.offsets[count] = at
    for past in range(count, count + SHORT):
        lattice.codes[past] = lattice.kinds[past] = 0
    return count


@inline
def find_words(lexicon: Lexicon, lattice: Lattice, count: int) -> None:
    """One length at a time, so that the processor has many reads under way at once."""
    nodes, codes, weights = lexicon.nodes, lattice.codes, lattice.weights
    for level in range(2, SHORT + 1):
        for i in range(count):
            weights[level, i] = -np.inf
    still_open = 0
    for i in range(count):
        weights[0, i] = nodes[np.uint32(codes[i])].weight
        still_open = _step(nodes, lattice, still_open, np.uint32(i), codes[i], 1)
    for level in range(2, SHORT):
        was_open, still_open = still_open, 0
        for slot in range(was_open):
            unit, node = np.uint32(lattice.open_units[slot]), lattice.open_nodes[slot]
            still_open = _step(nodes, lattice, still_open, unit, node, level)
    for slot in range(still_open):
        first = lattice.open_units[slot]
        longer, _ = next_word(lexicon, lattice, first, lattice.open_nodes[slot], SHORT)
        weights[SHORT, first] = nodes[longer].weight


@inline
def _step(nodes: np.ndarray, lattice: Lattice, count: int, i: Any, node: int, size: int) -> int:
    """Lengthen the prefix of `size` units at `i`, and list it after `count` others if open."""
    node = child(nodes, node, lattice.codes[np.uintp(i + size)])
    reached = nodes[np.uint32(node)]
    lattice.weights[size, i] = reached.weight
    prefetch(nodes, np.uint32(reached.base + lattice.codes[np.uintp(i + size + 1)]))
    lattice.open_units[np.uintp(count)], lattice.open_nodes[np.uintp(count)] = i, node
    return count + (reached.base != 0)


@inline
def node_of(lexicon: Lexicon, lattice: Lattice, first: int, last: int) -> int:
    node = lattice.codes[first]
    for i in range(first + 1, last):
        node = child(lexicon.nodes, node, lattice.codes[i])
    return node


@inline
def weight_of(lexicon: Lexicon, lattice: Lattice, first: int, last: int) -> float:
    return lexicon.nodes[node_of(lexicon, lattice, first, last)].weight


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
    following = i + lattice.lengths[unit]
    tokens.starts[np.uintp(total)] = lattice.offsets[unit]
    tokens.ends[np.uintp(total)] = lattice.offsets[np.uintp(following)]
    return total + (lattice.kinds[unit] != SPACE), following
