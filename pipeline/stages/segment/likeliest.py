"""jieba's algorithm: the likeliest path of dictionary words, then an HMM over what is left single.

Sums are made in jieba's order and ties are broken its way, so that the tokens are the same.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.spans import Spans, char_at, spans_of
from pipeline.stages.segment.lattice import (
    SHORT,
    Lattice,
    emit,
    empty_lattice,
    find_short_words,
    is_gap,
    read_units,
    weight_of,
)
from pipeline.stages.segment.lexicon import BANNED, Lexicon
from pipeline.stages.segment.tokens import Cuts, TokenBuffer, finished, token_buffer
from pipeline.stages.segment.trie import child
from pipeline.stages.segment.units import (
    FIRST_HAN,
    HAN,
    LETTER,
    digits_end,
    is_alphanumeric,
    is_digit,
)

BEGIN, END, MIDDLE, SINGLE = range(4)
#: The two states that can come before each state. The second wins a tie.
BEFORE = np.array([[END, SINGLE], [BEGIN, MIDDLE], [BEGIN, MIDDLE], [END, SINGLE]])


def cut_likeliest(texts: pa.Array, lexicon: Lexicon, guess: bool = True) -> Cuts:
    """Without `guess`, the HMM is left out."""
    spans = spans_of(texts)
    tokens = token_buffer(spans)
    cut_rows(spans, lexicon, guess, empty_lattice(spans), tokens)
    return finished(spans, tokens)


@kernel
def cut_rows(
    texts: Spans, lexicon: Lexicon, guess: bool, lattice: Lattice, tokens: TokenBuffer
) -> None:
    tokens.offsets[0] = total = 0
    for row in range(len(texts.starts)):
        at, end = np.int64(texts.starts[row]), np.int64(texts.ends[row])
        while at < end:
            count = read_units(texts.data, at, end, lexicon, lattice)
            find_short_words(lexicon.nodes, lattice, count)
            choose_likeliest(lexicon, lattice, count)
            i = 0
            while i < count:
                if _is_loose(lattice, i) & _is_loose(lattice, i + 1):
                    if guess:
                        _join_loose_units(texts.data, lexicon, lattice, i)
                    else:
                        _join_letters(lattice, i)
                total, i = emit(lattice, i, tokens, total)
            at = np.int64(lattice.offsets[count])
        tokens.offsets[row + 1] = total


@inline
def choose_likeliest(lexicon: Lexicon, lattice: Lattice, count: int) -> None:
    """From the right, choose at each unit the word that starts the likeliest rest of the text."""
    nodes, scores = lexicon.nodes, lattice.scores
    for past in range(count, count + SHORT):
        scores[past] = 0
    rest = 0.0
    for back in range(count):
        i = np.uint32(count - 1 - back)
        best, length = nodes[np.uint32(lattice.codes[i])].weight + rest, 1
        node = 0
        for size in range(2, SHORT + 1):
            node = lattice.nodes[size - 2, i]
            score = nodes[np.uint32(node)].weight + scores[i + size]
            length = size if score >= best else length
            best = max(best, score)
        size = SHORT
        while nodes[np.uint32(node)].base:
            node = child(nodes, node, lattice.codes[i + size])
            size += 1
            if node and nodes[node].weight + scores[i + size] >= best:
                best, length = nodes[node].weight + scores[i + size], size
        known = best > BANNED
        best = best if known else lexicon.unknown_weight + rest
        scores[i] = rest = 0.0 if is_gap(lattice, i) else best
        lattice.lengths[i] = length if known else 1


@inline
def _is_loose(lattice: Lattice, i: int) -> bool:
    return (lattice.lengths[np.uintp(i)] == 1) & (lattice.kinds[np.uintp(i)] >= HAN)


@inline
def _join_letters(lattice: Lattice, first: int) -> None:
    last = first
    while _is_loose(lattice, last) and lattice.kinds[last] >= LETTER:
        last += 1
    lattice.lengths[first] = max(last - first, 1)


@inline
def _join_loose_units(data: np.ndarray, lexicon: Lexicon, lattice: Lattice, first: int) -> None:
    """Find new words in a run of single units. The lengths that it settles are made negative."""
    last = first
    while _is_loose(lattice, last):
        lattice.lengths[last] = -1
        last += 1
    if weight_of(lexicon, lattice, first, last) > BANNED:
        return  # A word that lost to its own characters.
    while first < last:
        han, stop = lattice.kinds[first] == HAN, first + 1
        while stop < last and (lattice.kinds[stop] == HAN) == han:
            stop += 1
        if han:
            _join_by_hmm(data, lexicon, lattice, first, stop)
        elif not lexicon.mixed:
            _join_ascii(data, lattice, first, stop)
        first = stop


@inline
def _join_by_hmm(
    data: np.ndarray, lexicon: Lexicon, lattice: Lattice, first: int, last: int
) -> None:
    """Viterbi over the states begin, end, middle and single."""
    emitted = lexicon.emissions[char_at(data, np.int64(lattice.offsets[first]))[0] - FIRST_HAN]
    start = lexicon.starts
    scores = (
        start[BEGIN] + emitted[BEGIN],
        start[END] + emitted[END],
        start[MIDDLE] + emitted[MIDDLE],
        start[SINGLE] + emitted[SINGLE],
    )
    for i in range(first + 1, last):
        emitted = lexicon.emissions[char_at(data, np.int64(lattice.offsets[i]))[0] - FIRST_HAN]
        scores, lattice.states[i] = advance(scores, lexicon.transitions, emitted)

    state = SINGLE if scores[SINGLE] >= scores[END] else END
    word_end = last
    for i in range(last - 1, first - 1, -1):
        if state == BEGIN or state == SINGLE or i == first:
            if not (lexicon.has_bans and weight_of(lexicon, lattice, i, word_end) == BANNED):
                lattice.lengths[i] = i - word_end
            word_end = i
        state = BEFORE[state, lattice.states[i] >> state & 1]


@inline
def advance(scores: tuple, transitions: np.ndarray, emitted: Any) -> tuple:
    """One step of Viterbi: each state's best score, and a bit each to index `BEFORE` with."""
    begin, a = _enter(BEGIN, scores, transitions, emitted)
    end, b = _enter(END, scores, transitions, emitted)
    middle, c = _enter(MIDDLE, scores, transitions, emitted)
    single, d = _enter(SINGLE, scores, transitions, emitted)
    return (begin, end, middle, single), a | b | c | d


@inline
def _enter(state: int, scores: tuple, transitions: np.ndarray, emitted: np.ndarray) -> tuple:
    """The best score of `state`, and in its own bit which of the states before gave it."""
    one, other = BEFORE[state, 0], BEFORE[state, 1]
    by_one = scores[one] + transitions[one, state] + emitted[state]
    by_other = scores[other] + transitions[other, state] + emitted[state]
    return max(by_one, by_other), (by_other >= by_one) << state


@inline
def _join_ascii(data: np.ndarray, lattice: Lattice, first: int, last: int) -> None:
    """Letters and digits with an optional fraction and percent sign; and the signs in between."""
    at, end = lattice.offsets[first], lattice.offsets[last]
    while at < end:
        start, word = at, is_alphanumeric(data[at])
        while at < end and is_alphanumeric(data[at]) == word:
            at += 1
        if word and at + 1 < end and data[at] == ord(".") and is_digit(data[at + 1]):
            at = digits_end(data, at + 1, end)
        if word and at < end and data[at] == ord("%"):
            at += 1
        lattice.lengths[first] = start - at
        first += at - start
