"""The fused step for words whose vector is the mean of several rows.

A word takes part in many neighbouring examples, and has some twenty rows. So a short run of
examples trains on a copy of each of its words' means, and the rows then take their word's change.
"""

from typing import NamedTuple

import numpy as np

from pipeline import inline, kernel
from trainers.vectors.examples import Bags, Examples, bounds
from trainers.vectors.fused import add_to_rows, fused_step
from trainers.vectors.simd import Matrix, add, load, prefetch_row, scale, store, zero_row

RUN = 64  # Examples. Their rows should still be in the cache when the change is written back.
_SLOTS = 4096


class _Copies(NamedTuple):
    """Row `i` of `now` and `before` stands for `words[i]`. `slots` finds `i` by a word's hash."""

    now: Matrix
    before: Matrix
    words: np.ndarray
    slots: np.ndarray


def subword_step(
    inputs: Matrix,
    outputs: Matrix,
    spelling: Bags,
    examples: Examples,
    draws: np.ndarray,
    negatives: int,
    rate: float,
) -> float:
    """As `fused_step`, where bag `w` of `spelling` lists the input rows of word `w`."""
    ids, offsets = examples.inputs
    most = int(np.diff(offsets[::RUN], append=len(ids)).max(initial=0))
    now, before = (Matrix.zeros(most, inputs.padded.shape[1]) for _ in range(2))
    copies = _Copies(now, before, np.empty(most, np.int32), np.zeros(_SLOTS, np.int32))
    renamed = examples._replace(inputs=Bags(ids.copy(), offsets))
    return _train_runs(inputs, outputs, spelling, renamed, draws, negatives, rate, copies)


@kernel
def _train_runs(
    inputs: Matrix,
    outputs: Matrix,
    spelling: Bags,
    examples: Examples,
    draws: np.ndarray,
    negatives: int,
    rate: float,
    copies: _Copies,
) -> float:
    loss = 0.0
    for first in range(0, len(examples.inputs.offsets), RUN):
        run = Examples(_run_of(examples.inputs, first), _run_of(examples.targets, first))
        words = copies.words[: _rename(run.inputs.ids[run.inputs.offsets[0] :], copies)]
        _copy_means(inputs, spelling, words, copies)
        loss += fused_step(copies.now, outputs, run, draws, negatives, rate)
        for copy, word in enumerate(words):
            change = add(load(copies.now, copy), scale(load(copies.before, copy), -1.0))
            add_to_rows(inputs, spelling, word, change)
    return loss


@inline
def _run_of(bags: Bags, first: int) -> Bags:
    offsets = bags.offsets[first : first + RUN]
    return Bags(bags.ids[: bounds(bags, first + len(offsets) - 1)[1]], offsets)


@inline
def _rename(ids: np.ndarray, copies: _Copies) -> int:
    """Replace each word by the number of its copy. A clash of hashes only costs another copy."""
    count = 0
    for at, word in enumerate(ids):
        copy = copies.slots[word % _SLOTS]
        if copy >= count or copies.words[copy] != word:
            copy = copies.slots[word % _SLOTS] = count
            copies.words[copy] = word
            count += 1
        ids[at] = copy
    return count


@inline
def _copy_means(inputs: Matrix, spelling: Bags, words: np.ndarray, copies: _Copies) -> None:
    for copy, word in enumerate(words):
        start, stop = bounds(spelling, words[min(copy + 1, len(words) - 1)])
        for row in spelling.ids[start:stop]:
            prefetch_row(inputs, row)
        start, stop = bounds(spelling, word)
        total = zero_row(inputs)
        for row in spelling.ids[start:stop]:
            total = add(total, load(inputs, row))
        mean = scale(total, 1 / (stop - start))
        store(copies.now, copy, mean)
        store(copies.before, copy, mean)
