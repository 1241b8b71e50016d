"""jieba's algorithm: the likeliest path of dictionary words, then an HMM over what is left single.

Sums are made in jieba's order and ties are broken its way, so that the tokens are the same.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.kernels.ascii import is_alphanumeric, is_digit
from pipeline.kernels.cuts import Cuts, TokenBuffer, finished, token_buffer
from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.spans import Spans, char_at, spans_of
from pipeline.stages.segment.lattice import (
    SHORT,
    Lattice,
    emit,
    empty_lattice,
    find_words,
    is_gap,
    next_word,
    node_of,
    read_units,
    weight_of,
)
from pipeline.stages.segment.lexicon import BANNED, Lexicon
from pipeline.stages.segment.units import (
    FIRST_HAN,
    HAN,
    LETTER,
    digits_end,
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
            find_words(lexicon, lattice, count)
            choose_likeliest(lexicon, lattice, count)
            for i in range(count):
                lattice.loose_pairs[i] = _is_loose(lattice, i) & _is_loose(lattice, i + 1)
            i = 0
            while i < count:
                if lattice.loose_pairs[np.uintp(i)]:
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
    weights, scores, lengths = lattice.weights, lattice.scores, lattice.lengths
    for i in range(count):  # A unit that starts no word is one itself, and a gap starts from 0.
        longer = max(max(weights[1, i], weights[2, i]), max(weights[3, i], weights[SHORT, i]))
        single = weights[0, i] if max(weights[0, i], longer) > BANNED else lexicon.unknown_weight
        gap = is_gap(lattice, i)
        weights[0, i], scores[i] = -np.inf if gap else single, 0.0 if gap else -np.inf
        lengths[i] = 0
    for past in range(count, count + SHORT):
        scores[past] = 0
    one = two = three = four = 0.0  # The scores of the next units.
    for back in range(count):
        at = np.uintp(count - 1 - back)
        best = max(max(scores[at], weights[3, at] + four), weights[2, at] + three)
        best = max(max(best, weights[1, at] + two), weights[0, at] + one)
        if weights[SHORT, at] > BANNED:
            best = _try_long_words(lexicon, lattice, count - 1 - back, best)
        scores[at], one, two, three, four = best, best, one, two, three
    # Apart from the sums, which wait for each other, this runs on vectors. The longest wins a tie.
    for i in range(count):
        length = 1
        for size in range(2, SHORT + 1):
            score = weights[size - 1, i] + scores[np.uintp(i + size)]
            length = size if score == scores[i] else length
        lengths[i] = max(lengths[i], length)


@inline
def _try_long_words(lexicon: Lexicon, lattice: Lattice, i: int, best: float) -> float:
    node, size = next_word(lexicon, lattice, i, node_of(lexicon, lattice, i, i + SHORT), SHORT)
    while node:
        score = lexicon.nodes[node].weight + lattice.scores[i + size]
        if score >= best:
            lattice.lengths[i] = size
        best = max(best, score)
        node, size = next_word(lexicon, lattice, i, node, size)
    return best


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
    """Find new words in a run of single units."""
    is_han = (lattice.kinds[first] == HAN) & (lattice.kinds[first + 1] == HAN)
    if not _is_loose(lattice, first + 2) and (is_han or lexicon.mixed):
        return _join_pair(data, lexicon, lattice, first)
    last = first
    while _is_loose(lattice, last):
        lattice.loose_pairs[last] = 0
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
    scores = _first_scores(lexicon.starts, _emitted(data, lexicon, lattice, first))
    for i in range(first + 1, last):
        emitted = _emitted(data, lexicon, lattice, i)
        scores, lattice.states[i] = advance(scores, lexicon.transitions, emitted)

    state = SINGLE if scores[SINGLE] >= scores[END] else END
    word_end = last
    for i in range(last - 1, first - 1, -1):
        if state == BEGIN or state == SINGLE or i == first:
            if not (lexicon.has_bans and weight_of(lexicon, lattice, i, word_end) == BANNED):
                lattice.lengths[i] = word_end - i
            word_end = i
        state = BEFORE[state, lattice.states[i] >> state & 1]


@inline
def _join_pair(data: np.ndarray, lexicon: Lexicon, lattice: Lattice, first: int) -> None:
    """The commonest run, without the loops whose ends the processor cannot predict."""
    if (lattice.kinds[first] == HAN) & (lattice.kinds[first + 1] == HAN):
        scores = _first_scores(lexicon.starts, _emitted(data, lexicon, lattice, first))
        scores, _ = advance(
            scores, lexicon.transitions, _emitted(data, lexicon, lattice, first + 1)
        )
        is_new = lattice.weights[1, first] == -np.inf
        lattice.lengths[first] = 1 + (is_new & (scores[END] > scores[SINGLE]))


@inline
def _emitted(data: np.ndarray, lexicon: Lexicon, lattice: Lattice, i: int) -> tuple:
    point, _ = char_at(data, np.int64(lattice.offsets[np.uintp(i)]))
    row = lexicon.emissions[np.uintp(point - FIRST_HAN)]
    return row[BEGIN], row[END], row[MIDDLE], row[SINGLE]


@inline
def _first_scores(start: np.ndarray, emitted: tuple) -> tuple:
    return (
        start[BEGIN] + emitted[BEGIN],
        start[END] + emitted[END],
        start[MIDDLE] + emitted[MIDDLE],
        start[SINGLE] + emitted[SINGLE],
    )


@inline
def advance(scores: tuple, transitions: np.ndarray, emitted: Any) -> tuple:
    """One step of Viterbi: each state's best score, and a bit each to index `BEFORE` with."""
    begin, a = _enter(BEGIN, scores, transitions, emitted)
    end, b = _enter(END, scores, transitions, emitted)
    middle, c = _enter(MIDDLE, scores, transitions, emitted)
    single, d = _enter(SINGLE, scores, transitions, emitted)
    return (begin, end, middle, single), a | b | c | d


@inline
def _enter(state: int, scores: tuple, transitions: np.ndarray, emitted: Any) -> tuple:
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
        lattice.lengths[first] = at - start
        first += at - start
