import math

import numpy as np
import pytest
import torch

import trainers
from trainers.generator.cache import SHARE, SHARPNESS, Cached
from trainers.generator.network import Network, Shape
from trainers.generator.scoring import log_likelihoods

END = 6


def by_definition(network, ids, size):
    """The next id's distribution after each of `ids`."""
    features = network.read(ids[None], network.start(1))[0][0]
    rows = network.logits(features).softmax(1)
    for now in range(1, len(ids)):
        recalled = torch.zeros(END + 1)
        for then in range(max(0, now - size), now):
            likeness = torch.cosine_similarity(features[now], features[then], dim=0)
            recalled[ids[then + 1]] += math.exp(SHARPNESS * likeness)
        rows[now] = (1 - SHARE) * rows[now] + SHARE * recalled / recalled.sum()
    return rows


@pytest.mark.parametrize("size", [1, 5, 100])
@torch.no_grad()
def test_it_equals_the_definition_and_sums_to_one(size):
    torch.manual_seed(0)
    network = Network(Shape(arch="lstm", dimension=8, hidden=8), END + 1).eval()
    network.embedding.weight.normal_()
    model, ids = Cached(network, size), torch.cat([torch.tensor([END]), torch.randint(END, (70,))])
    expected, state = by_definition(network, ids, size), model.start(1)
    for token, row in zip(ids, expected, strict=True):
        features, state = model.read(token.view(1, 1), state)
        chances = model.logits(features[0]).exp()[0]
        torch.testing.assert_close(chances, row)
        assert chances.sum() == pytest.approx(1)
    running = np.cumsum(expected[range(70), ids[1:]].log().tolist())
    scores = log_likelihoods(model, [ids[1:].numpy(), ids[1:9].numpy()], END)
    assert scores == pytest.approx(running[[69, 7]], rel=1e-5)


def test_a_saved_model_keeps_its_cache_and_expects_what_it_just_read(train, valid, tmp_path):
    plain = train(valid=valid)
    train(tmp_path, valid=valid, cache=50)
    cached, text = trainers.load(tmp_path), "ann ann ann ann ann ann ann ann ann"
    assert cached.perplexity(text) < 0.9 * plain.perplexity(text)
    assert len(cached.generate_batch(["", text], records=3, seed=0)) == 2
