from itertools import pairwise, product

import numpy as np
import pytest
import torch

from pipeline import TagScheme
from trainers.supervised.crf import best_paths, legal_transitions
from trainers.tagger.network import CrfLoss

TAGS = ["O", "B-x", "I-x", "E-x", "S-x"]
LENGTHS = [4, 1, 0, 3]
GOLD = [[1, 2, 3, 0], [4, 0, 0, 0], [0, 0, 0, 0], [0, 1, 3, 0]]


def path_score(scores, transitions, path):
    steps = sum(transitions[a, b] for a, b in pairwise([len(TAGS), *path, len(TAGS)]))
    return steps + sum(scores[i, tag] for i, tag in enumerate(path))


def legal_paths(length):
    paths = product(range(len(TAGS)), repeat=length)
    return [path for path in paths if not TagScheme("BIOES").fault([TAGS[tag] for tag in path])]


@pytest.mark.parametrize("spread", [1, 8])
def test_loss_gradients_and_best_paths_match_an_enumeration(spread):
    random = torch.Generator().manual_seed(spread)
    scores = (spread * torch.randn(4, 4, 5, generator=random)).requires_grad_()
    free = torch.randn(6, 6, generator=random, requires_grad=True)
    transitions = free + torch.from_numpy(legal_transitions(TAGS))
    loss = CrfLoss.apply(scores, transitions, torch.tensor(GOLD), torch.tensor(LENGTHS))
    found = best_paths(scores.detach().numpy(), np.array(LENGTHS), transitions.detach().numpy())

    expected = 0
    for row, length in enumerate(LENGTHS):
        paths = legal_paths(length)
        totals = torch.stack([path_score(scores[row], free, path) for path in paths])
        expected += totals.logsumexp(0) - path_score(scores[row], free, GOLD[row][:length])
        assert tuple(found[row, :length]) == paths[totals.argmax()]
    torch.testing.assert_close(loss, expected)
    gradients = (torch.autograd.grad(3 * each, [scores, free]) for each in (loss, expected))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_a_long_sentence_with_extreme_scores_has_a_finite_loss():
    scores = 300 * torch.randn(1, 5000, 5, generator=torch.Generator().manual_seed(0))
    tags, lengths = torch.zeros(1, 5000, dtype=torch.int64), torch.tensor([5000])
    legal = torch.from_numpy(legal_transitions(TAGS))
    loss = CrfLoss.apply(scores.requires_grad_(), legal, tags, lengths)
    assert 0 < loss.item() < np.inf
    assert torch.autograd.grad(loss, scores)[0].isfinite().all()
