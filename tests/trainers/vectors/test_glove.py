from collections import Counter
from contextlib import closing

import numpy as np
import pytest
import torch

import trainers
from trainers.batches.columns import EncodedColumn
from trainers.vectors import cooccurrence
from trainers.vectors.cooccurrence import CELL, Spill, count_pairs
from trainers.vectors.glove import glove_step
from trainers.vectors.simd import Matrix


@pytest.mark.parametrize("run_pairs", [50, 1 << 22])
def test_counts_equal_a_plain_count_however_many_runs_spill(write_corpus, monkeypatch, run_pairs):
    random = np.random.default_rng(0)
    lines = [" ".join(map(str, random.zipf(1.3, random.integers(1, 40)))) for _ in range(60)]
    corpus = write_corpus(lines)
    vocabulary, expected = corpus.vocabulary(min_count=2), Counter()
    for line in lines:
        ids = [i for i in vocabulary.lookup(line.split()).tolist() if i >= 0]
        for at, word in enumerate(ids):
            for distance, other in enumerate(ids[at + 1 : at + 5], 1):
                expected[word, other] += 1 / distance
                expected[other, word] += 1 / distance

    monkeypatch.setattr(cooccurrence, "RUN_PAIRS", run_pairs)
    with closing(Spill(CELL, None)) as cells:
        count_pairs(EncodedColumn(corpus, "tokens", vocabulary), 4, cells, None, workers=2)
        found = {(first, second): n for first, second, n in cells.read([(0, cells.size)]).tolist()}
    assert len(found) == cells.size
    assert found == pytest.approx({(a, b): n for (a, b), n in expected.items() if a <= b})


def test_the_first_step_follows_the_gradient_of_the_papers_loss():
    random, matrices = np.random.default_rng(0), [Matrix.zeros(5, 100) for _ in range(2)]
    for matrix in matrices:
        matrix.padded[:, :100] = random.normal(0, 0.3, (5, 100))
    extras = np.ones((2, 5, 3), np.float32)
    extras[:, :, 0] = random.normal(size=(2, 5))
    arrays = [matrices[0].padded, matrices[1].padded, extras[:, :, 0]]
    words, contexts, biases = tensors = [torch.tensor(a, requires_grad=True) for a in arrays]
    i, j, counts = [0, 1, 2, 3, 4], [1, 0, 3, 2, 4], torch.tensor([0.5, 0.5, 40, 40, 3])
    errors = (words[i] * contexts[j]).sum(1) + biases[0, i] + biases[1, j] - counts.log()
    expected = ((counts / 10).clamp(max=1) ** 0.75 * errors**2).sum() / 2
    expected.backward()

    cells = np.array([(0, 1, 0.5), (2, 3, 40), (4, 4, 3)], CELL)
    assert glove_step(*matrices, extras, cells, 10.0, 0.05) == pytest.approx(expected.item(), 1e-5)
    for array, tensor in zip(arrays, tensors, strict=True):
        np.testing.assert_allclose(array, tensor.detach() - 0.05 * tensor.grad, atol=1e-6)


def test_glove_learns_the_topics_repeatably_and_leaves_no_counts(corpus, knows_topics, tmp_path):
    model = trainers.train_glove(corpus, tmp_path, workers=1)
    assert knows_topics(trainers.load(tmp_path))
    assert np.array_equal(trainers.train_glove(corpus, workers=1).vectors, model.vectors)
    assert not list(tmp_path.glob("tmp*"))
