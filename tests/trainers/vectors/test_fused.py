import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from trainers.vectors.examples import Bags, Examples
from trainers.vectors.fused import fused_step
from trainers.vectors.fused_subwords import RUN, subword_step
from trainers.vectors.module import Word2Vec
from trainers.vectors.noise import STRIDE, Noise
from trainers.vectors.simd import Matrix

WORDS, NEGATIVES, RATE = 200, 5, 0.1


def random_weights(dimension):
    random, matrices = np.random.default_rng(0), [Matrix.zeros(WORDS, dimension) for _ in range(2)]
    for matrix in matrices:
        matrix.padded[:, :dimension] = random.normal(0, 1.5 / dimension**0.25, (WORDS, dimension))
    return matrices


def bags(ids, sizes):
    return Bags(np.array(ids[: sum(sizes)], np.int32), np.int32(np.cumsum([0, *sizes[:-1]])))


def assert_equals_autograd(dimension, examples, draws, spelling=None):
    matrices = random_weights(dimension)
    module = Word2Vec(
        *(torch.tensor(matrix.padded[:, :dimension]) for matrix in matrices), spelling
    )
    before = [matrix.padded.copy() for matrix in matrices]
    negatives = Noise(np.ones(WORDS), NEGATIVES, seed=0).by_target(draws)
    arrays = *examples.inputs, examples.targets.ids, negatives, examples.targets.offsets
    expected = module(*(torch.from_numpy(array).long() for array in arrays))
    expected.backward()

    step = fused_step if spelling is None else subword_step
    loss = step(*matrices, *([spelling] if spelling else []), examples, draws, NEGATIVES, RATE)

    assert loss == pytest.approx(expected.item(), rel=3e-3)  # The sigmoid is a table.
    for matrix, old, weight in zip(matrices, before, module.parameters(), strict=True):
        gradient = (old - matrix.padded)[:, :dimension] / RATE
        assert np.abs(gradient).max() > 0.2
        np.testing.assert_allclose(gradient, weight.grad.to_dense(), atol=0.006)
        assert not matrix.padded[:, dimension:].any()


@pytest.mark.parametrize("dimension", [10, 100, 300])
@pytest.mark.parametrize(
    ("input_sizes", "target_sizes"),
    [([3, 1, 10, 2], [1, 1, 1, 1]), ([1, 1, 1], [4, 1, 6]), ([20, 7], [5, 2])],
    ids=["cbow", "skipgram", "both"],
)
def test_the_step_is_sgd_on_the_module_for_disjoint_rows(dimension, input_sizes, target_sizes):
    words = np.random.default_rng(1).permutation(WORDS).astype(np.int32)
    examples = Examples(bags(words[::-1], input_sizes), bags(words, target_sizes))
    draws = words[50:][: sum(target_sizes) + (NEGATIVES - 1) * STRIDE]
    assert_equals_autograd(dimension, examples, draws)


@pytest.mark.parametrize("inputs", [([0, 3, 0, 7, 2, 4, 6, 1], [3, 1, 4]), ([0, 2, 7], [1, 1, 1])])
def test_the_subword_step_is_sgd_on_the_module(inputs):
    words = np.random.default_rng(1).permutation(WORDS).astype(np.int32)
    spelling = bags([*words[:30], words[0], *words[30:]], [9, 1, 20, 3, 5, 2, 2, 7])
    examples = Examples(bags(*inputs), bags(words, [2, 1, 3]))
    assert_equals_autograd(100, examples, words[50:][: 6 + (NEGATIVES - 1) * STRIDE], spelling)


def test_words_of_one_row_train_as_without_subwords_over_many_runs():
    random, count = np.random.default_rng(0), 3 * RUN + 5
    sizes, ids = random.integers(1, 9, (2, count)), random.integers(WORDS, size=(3, 9 * count))
    examples = Examples(bags(ids[0], sizes[0]), bags(ids[1], sizes[1]))
    plain, spelled = random_weights(100), random_weights(100)
    work = examples, np.int32(ids[2]), NEGATIVES, 0.01
    loss = subword_step(*spelled, Bags.singles(np.arange(WORDS, dtype=np.int32)), *work)
    assert loss == pytest.approx(fused_step(*plain, *work), rel=1e-4)
    for found, expected in zip(spelled, plain, strict=True):
        np.testing.assert_allclose(found.padded, expected.padded, atol=1e-3)


@pytest.mark.parametrize("dimension", [100, 300])
def test_a_repeated_input_counts_twice_and_a_target_is_not_its_own_negative(dimension):
    draws = np.arange(1 + (NEGATIVES - 1) * STRIDE, dtype=np.int32)
    assert_equals_autograd(dimension, Examples(bags([7, 8, 7], [3]), bags([STRIDE], [1])), draws)


def test_the_module_gives_the_loss_of_the_paper():
    inputs, outputs = torch.tensor([[1.0, 0], [0, 3]]), torch.tensor([[2.0, 1], [-1, 1]])
    loss = Word2Vec(inputs, outputs)(*map(torch.tensor, ([0, 1], [0], [0], [[1]])))
    assert loss.item() == pytest.approx(np.log1p(np.exp(-2.5)) + np.log1p(np.exp(1)))


def test_the_loss_does_not_underflow_over_many_examples():
    count, weights = 5000, (Matrix.zeros(WORDS, 100), Matrix.zeros(WORDS, 100))
    words = Bags.singles(np.zeros(count, np.int32))
    draws = np.ones(count + (NEGATIVES - 1) * STRIDE, np.int32)
    loss = fused_step(*weights, Examples(words, words), draws, NEGATIVES, RATE)
    assert loss == pytest.approx(count * (1 + NEGATIVES) * np.log(2))


def test_the_step_is_right_on_a_cpu_without_wide_vectors():
    script = (
        f"import runpy; tests = runpy.run_path({__file__!r}); "
        "tests['test_a_repeated_input_counts_twice_and_a_target_is_not_its_own_negative'](100)"
    )
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-c", script], env=generic, check=True)


def test_noise_follows_the_counts_to_the_power_three_quarters():
    counts = np.array([10_000, 1000, 0, 100, 10])
    noise = Noise(counts, NEGATIVES, seed=0)
    draws = np.concatenate([noise.draws(30_000, key * 104_729) for key in range(30)])
    shares = counts**0.75 / (counts**0.75).sum()
    np.testing.assert_allclose(np.bincount(draws) / len(draws), shares, rtol=0.05)
    first, second = noise.by_target(draws)[:, :2].T
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.01
