"""Word2vec's forward pass, gradient and update in one compiled loop.

It is plain SGD on `module.Word2Vec`, one example at a time. Threads run it on the same weights
without locks: they seldom meet on a row, and a lost update is only noise.
"""

import math
from typing import Any

import numpy as np

from pipeline import inline, kernel
from trainers.vectors.examples import Bags, Examples, bounds
from trainers.vectors.noise import MAX_NEGATIVES, STRIDE
from trainers.vectors.simd import (
    Matrix,
    add,
    dot,
    load,
    prefetch_row,
    scale,
    stack_floats,
    store,
    zero_row,
)

# The logistic function from -12 to 12, in steps fine enough for an error below 0.001.
_STEPS_PER_UNIT = 170
_MIDDLE = 12 * _STEPS_PER_UNIT
_SIGMOID = (1 / (1 + np.exp(np.arange(_MIDDLE, -_MIDDLE - 1, -1) / _STEPS_PER_UNIT))).astype("f4")
# How far ahead rows are requested, so that they arrive from memory in time.
_INPUTS_AHEAD, _TARGETS_AHEAD = 24, 4
# Up to this many cache lines, a row, `hidden` and `error` nearly fit in the registers together.
_NARROW_LINES = 12


@kernel
def fused_step(
    inputs: Matrix,
    outputs: Matrix,
    examples: Examples,
    draws: np.ndarray,
    negatives: int,
    rate: float,
) -> float:
    """Train on each example in turn, and return the summed negative-sampling loss."""
    targets = examples.targets.ids
    is_wide = len(outputs.lines) > _NARROW_LINES
    steps = stack_floats(MAX_NEGATIVES)
    loss, likelihood = 0.0, 1.0  # Multiplying probabilities saves most of the logarithms.
    for example in range(len(examples.inputs.offsets)):
        hidden, error = _mean_row(inputs, examples.inputs, example), zero_row(inputs)
        first, last = bounds(examples.targets, example)
        for at in range(first, last):
            ahead = min(at + _TARGETS_AHEAD, len(targets) - 1)
            prefetch_row(outputs, _item(targets, ahead))
            prefetch_row(outputs, _item(draws, ahead + (negatives - 1) * STRIDE))
            target = _item(targets, at)
            error, probability = _contrast(outputs, target, 1, hidden, error, rate)
            likelihood *= probability
            for negative in range(negatives):
                if likelihood < 1e-280:
                    loss, likelihood = loss - math.log(likelihood), 1.0
                word = _item(draws, at + negative * STRIDE)
                if word == target:
                    probability, steps[negative] = np.float32(1), 0
                elif is_wide:
                    probability, steps[negative] = _judge(load(outputs, word), -1, hidden, rate)
                else:
                    error, probability = _contrast(outputs, word, -1, hidden, error, rate)
                likelihood *= probability
            if is_wide:
                error = _move_negatives(outputs, draws[at:], steps, negatives, hidden, error)
        add_to_rows(inputs, examples.inputs, example, error)
    return loss - math.log(likelihood)


@inline
def _mean_row(matrix: Matrix, bags: Bags, bag: int) -> Any:
    start, stop = bounds(bags, bag)
    total = zero_row(matrix)
    for at in range(start, stop):
        prefetch_row(matrix, _item(bags.ids, min(at + _INPUTS_AHEAD, len(bags.ids) - 1)))
        total = add(total, load(matrix, _item(bags.ids, at)))
    return scale(total, np.float32(1) / np.float32(stop - start))


@inline
def add_to_rows(matrix: Matrix, bags: Bags, bag: int, change: Any) -> None:
    start, stop = bounds(bags, bag)
    for at in range(start, stop):
        row = _item(bags.ids, at)
        store(matrix, row, add(load(matrix, row), change))


@inline
def _contrast(
    outputs: Matrix, word: int, sign: int, hidden: Any, error: Any, rate: float
) -> tuple[Any, np.float32]:
    """Move a word towards `hidden` (sign 1) or away from it (-1).

    Returns `error` plus the change that this asks of `hidden`, and the probability that the model
    gave to the right answer.
    """
    row = load(outputs, word)
    probability, step = _judge(row, sign, hidden, rate)
    store(outputs, word, add(row, scale(hidden, step)))
    return add(error, scale(row, step)), probability


@inline
def _judge(row: Any, sign: int, hidden: Any, rate: float) -> tuple[np.float32, np.float32]:
    """The probability of the right answer, and the size of the step that follows from it."""
    probability = _sigmoid(dot(row, hidden) * np.float32(sign))
    return probability, (np.float32(1) - probability) * np.float32(sign * rate)


@inline
def _move_negatives(
    outputs: Matrix, draws: np.ndarray, steps: Any, negatives: int, hidden: Any, error: Any
) -> Any:
    """The rest of `_contrast` for all negatives, in two passes that each hold only one row."""
    for negative in range(negatives):
        error = add(error, scale(load(outputs, _item(draws, negative * STRIDE)), steps[negative]))
    for negative in range(negatives):
        word = _item(draws, negative * STRIDE)
        store(outputs, word, add(load(outputs, word), scale(hidden, steps[negative])))
    return error


@inline
def _sigmoid(score: np.float32) -> np.float32:
    place = score * np.float32(_STEPS_PER_UNIT) + np.float32(_MIDDLE + 0.5)
    if not 0 < place < 2 * _MIDDLE:  # Also true of NaN, which must not become an index.
        place = np.float32(2 * _MIDDLE if place > 0 else 0)
    return _SIGMOID[np.uint32(np.int32(place))]


@inline
def _item(array: np.ndarray, index: int) -> int:
    """Indexing without the test for negative indices."""
    return array[np.uint64(index)]
