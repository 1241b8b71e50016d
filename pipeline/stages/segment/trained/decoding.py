"""Viterbi over the states begin, end, middle and single, and the words that they spell."""

import numpy as np

from pipeline.kernels.cuts import Cuts, TokenBuffer, finished, token_buffer
from pipeline.kernels.intrinsics import prefetch
from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.spans import Spans
from pipeline.stages.segment.likeliest import BEFORE, BEGIN, END, MIDDLE, SINGLE, advance
from pipeline.stages.segment.trained.features import FREE, GAP, REACH, STATES, TEMPLATES, Units

_ROW = REACH * STATES
_AHEAD = 12
#: What each value of `Units.fixed` adds to the score of each state.
_PENALTIES = np.full((GAP + 1, STATES), -1e9)
_PENALTIES[[*range(STATES), GAP], [*range(STATES), SINGLE]] = _PENALTIES[FREE] = 0
_TRANSITIONS = np.zeros((STATES, STATES))  # `advance` takes only the legal steps.


def decode(texts: Spans, units: Units, table: np.ndarray) -> Cuts:
    longest = int(np.diff(units.runs).max(initial=0))
    votes, states = np.empty((longest + REACH) * _ROW, np.int16), np.empty(longest, np.uint8)
    tokens = token_buffer(texts)
    _decode(units, table.ravel(), votes, states, tokens)
    return finished(texts, tokens)


@kernel
def _decode(
    units: Units,
    table: np.ndarray,
    votes: np.ndarray,
    states: np.ndarray,
    tokens: TokenBuffer,
) -> None:
    tokens.offsets[0] = total = 0
    for text in range(len(units.texts) - 1):
        for run in range(units.texts[text], units.texts[text + 1]):
            first, count = units.runs[run], units.runs[run + 1] - units.runs[run]
            _sum_rows(units.rows, first, count, table, votes)
            _choose_states(votes, units.fixed[first:], count, states)
            start = units.starts[first]
            for i in range(count):
                unit, ends_word = np.uintp(first + i), (states[i] == END) | (states[i] == SINGLE)
                tokens.starts[total], tokens.ends[total] = start, units.ends[unit]
                total += ends_word & (units.fixed[unit] != GAP)
                start = units.ends[unit] if ends_word else start
        tokens.offsets[text + 1] = total


@inline
def _sum_rows(
    rows: np.ndarray, first: int, count: int, table: np.ndarray, votes: np.ndarray
) -> None:
    """Row `i + 2` of `votes` is the sum of unit `i`'s rows. Those around the run are zero."""
    for at in range(2 * _ROW):
        votes[at] = votes[(count + 2) * _ROW + at] = 0
    for i in range(count):
        unit, ahead = np.uintp(first + i), np.uintp(min(first + i + _AHEAD, len(rows) - 1))
        for template in range(TEMPLATES):
            prefetch(table, _ROW * rows[ahead, template])
        for at in range(_ROW):
            total = 0
            for template in range(TEMPLATES):
                total += table[np.uintp(_ROW * rows[unit, template] + at)]
            votes[np.uintp((i + 2) * _ROW + at)] = total


@inline
def _score(votes: np.ndarray, i: int, fixed: int, state: int) -> float:
    total = 0
    for reach in range(REACH):  # The vote of unit i + 1 - reach.
        total += votes[np.uintp((i + 3 - reach) * _ROW + reach * STATES + state)]
    return total + _PENALTIES[fixed, state]


@inline
def _choose_states(votes: np.ndarray, fixed: np.ndarray, count: int, states: np.ndarray) -> None:
    scores = (-np.inf, 0.0, -np.inf, 0.0)  # As after a whole word.
    for i in range(count):
        emitted = (
            _score(votes, i, fixed[i], BEGIN),
            _score(votes, i, fixed[i], END),
            _score(votes, i, fixed[i], MIDDLE),
            _score(votes, i, fixed[i], SINGLE),
        )
        scores, states[i] = advance(scores, _TRANSITIONS, emitted)
    state = SINGLE if scores[SINGLE] >= scores[END] else END
    for i in range(count - 1, -1, -1):
        state, states[i] = BEFORE[state, states[i] >> state & 1], state
