import pytest
import torch
from torch.nn.functional import cross_entropy

from trainers.generator.network import Network, Shape
from trainers.generator.softmax import CandidateSampler, sampled_loss
from trainers.training.hardware import threads

COUNTS = (5000 / torch.arange(1, 501)).long()


@pytest.fixture
def layer():
    torch.manual_seed(0)
    parts = torch.randn(64, 8), 0.3 * torch.randn(500, 8), COUNTS.float().log()
    return [part.requires_grad_() for part in parts]


def draw_loss(layer, sampler, targets):
    features, weights, bias = layer
    candidates = sampler.draw(targets)
    return sampled_loss(features, weights[candidates.ids], bias[candidates.ids], candidates)


def full_loss(layer, targets):
    features, weights, bias = layer
    return cross_entropy(features @ weights.T + bias, targets)


def test_with_every_word_sampled_it_is_torchs_cross_entropy(layer):
    targets = torch.randint(500, (64,))
    ours = 3 * draw_loss(layer, CandidateSampler(COUNTS, 500, 64), targets)
    theirs = 3 * full_loss(layer, targets)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(torch.autograd.grad(ours, layer), torch.autograd.grad(theirs, layer))


def test_a_sample_estimates_the_full_loss(layer):
    sampler, gaps = CandidateSampler(COUNTS, 100, 64), []
    for _ in range(100):
        targets = torch.multinomial(COUNTS.float(), 64, replacement=True)
        gaps.append((draw_loss(layer, sampler, targets) - full_loss(layer, targets)).item())
    assert sum(gaps) / len(gaps) == pytest.approx(0, abs=0.02)
    assert sampler.chances.sum() == pytest.approx(100)


@pytest.mark.parametrize("workers", [2, 3])
def test_one_row_of_logits_shared_among_threads_is_the_plain_product(workers):
    network = Network(Shape(arch="lstm", dimension=64, hidden=4), size=20_003)
    network.bias.data, features = torch.randn(20_003), torch.randn(1, 64)
    with threads(workers):
        logits = network.logits(features)
    torch.testing.assert_close(logits, features @ network.embedding.weight.T + network.bias)
