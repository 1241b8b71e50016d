"""The batched search, against searches that score each whole sentence on its own."""

from itertools import product

import pytest
import torch

from trainers.batches.columns import SpecialIds
from trainers.training.hardware import seeded
from trainers.translator.network import ARCHITECTURES, Network, Shape
from trainers.translator.search import search

WORDS = 3
SPECIAL = SpecialIds(WORDS, WORDS + 1, WORDS + 2)
LENGTHS, LIMITS = [5, 1, 3, 2, 4, 2], [3, 2, 3, 1, 2, 3]


class Case:
    def __init__(self, arch):
        sizes = {"dimension": 8, "hidden": 6, "layers": 2, "decoder_layers": 2, "heads": 2}
        with seeded(torch.device("cpu"), 1):
            self.network = Network(Shape(arch=arch, dropout=0.5, **sizes), 9, WORDS + 2).eval()
            for weights in self.network.parameters():  # So that the source and the past matter.
                weights.data += 0.5 * torch.randn_like(weights)
            self.rows = torch.randint(9, (len(LENGTHS), max(LENGTHS), 2))

    def found(self, beam):
        source = self.network.encode(self.rows, torch.tensor(LENGTHS))
        return search(self.network, source, torch.tensor(LIMITS), SPECIAL, beam)

    def scores(self, sentence, ids):
        """The log probabilities after each token, without padding or a carried state."""
        network, length = self.network, LENGTHS[sentence]
        source = network.encode(self.rows[sentence, None, :length], torch.tensor([length]))
        decoded = network.decode(torch.tensor([[SPECIAL.end, *ids]]), source, network.start(1))
        return network.logits(decoded.features[0]).log_softmax(dim=1)


@pytest.fixture(params=ARCHITECTURES)
def case(request):
    with torch.no_grad():
        yield Case(request.param)


def test_a_wide_beam_finds_the_best_of_all_translations(case):
    def best(sentence):
        lengths = range(1, LIMITS[sentence] + 1)
        every = [list(ids) for n in lengths for ids in product(range(WORDS), repeat=n)]
        return max(
            every,
            key=lambda ids: case.scores(sentence, ids)[
                range(len(ids) + 1), [*ids, SPECIAL.end]
            ].mean(),
        )

    expected = [best(sentence) for sentence in range(len(LENGTHS))]
    assert case.found(beam=50) == expected
    assert len(set(map(tuple, expected))) > 2


def test_a_beam_of_one_takes_the_likeliest_token_at_each_step(case):
    def greedy(sentence, ids):
        allowed = [*range(WORDS), *([SPECIAL.end] if ids else [])]
        token = max(allowed, key=case.scores(sentence, ids)[-1].__getitem__)
        if token == SPECIAL.end or len(ids) == LIMITS[sentence]:
            return ids
        return greedy(sentence, [*ids, token])

    assert case.found(beam=1) == [greedy(sentence, []) for sentence in range(len(LENGTHS))]
