import math
from collections import Counter, defaultdict

import numpy as np
import pytest
import torch

from trainers.generator.ngram import KneserNey
from trainers.generator.scoring import log_likelihoods

WORDS = 150
UNKNOWN, END = WORDS, WORDS + 1


class Textbook:
    """Modified Kneser-Ney, straight from its definition."""

    def __init__(self, records, order):
        raw, before = Counter(), defaultdict(set)
        for record in records:
            ids = (END, *record)
            for stop in range(2, len(ids) + 1):
                for start in range(max(0, stop - order), stop):
                    raw[ids[start:stop]] += 1
                    if start and stop - start < order:
                        before[ids[start:stop]].add(ids[start - 1])
        self.order, self.after, tallies = order, defaultdict(dict), defaultdict(Counter)
        for gram, count in raw.items():
            self.after[gram[:-1]][gram[-1]] = adjusted = len(before[gram]) or count
            tallies[len(gram)][adjusted] += 1
        self.discounts = {n: self.estimate(tally) for n, tally in tallies.items()}

    @staticmethod
    def estimate(n):
        if all(n[k] for k in (1, 2, 3, 4)):
            y = n[1] / (n[1] + 2 * n[2])
            found = [1 - 2 * y * n[2] / n[1], 2 - 3 * y * n[3] / n[2], 3 - 4 * y * n[4] / n[3]]
            if min(found) > 0:
                return [0, *found]
        return [0, 0.5, 1, 1.5]

    def chance(self, context, word):
        lower = self.chance(context[1:], word) if context else float(word == UNKNOWN)
        if not (counts := self.after.get(context)):
            return lower
        discounts, count = self.discounts[len(context) + 1], counts.get(word, 0)
        freed = sum(discounts[min(each, 3)] for each in counts.values())
        return (count - discounts[min(count, 3)] + freed * lower) / sum(counts.values())

    def log_likelihood(self, record):
        ids = (END, *record)
        contexts = (ids[max(0, at - self.order + 1) : at] for at in range(1, len(ids)))
        return sum(map(math.log, map(self.chance, contexts, record)))


def make_records(seed, count, longest):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, longest + 1, count)
    return [[*((rng.zipf(1.5, size) - 1) % WORDS).tolist(), END] for size in sizes]


@pytest.mark.parametrize(("order", "longest"), [(2, 8), (3, 8), (5, 90), (5, 1)])
def test_it_equals_the_definition_and_sums_to_one(order, longest):
    records = make_records(0, 200, longest) + [[word, END] for word in range(WORDS)]
    model = KneserNey.count(np.concatenate([[END], *records]), WORDS + 2, order)
    texts = [*make_records(1, 12, 90), records[0], [0, UNKNOWN, 0, END], [END]]
    expected = list(map(Textbook(records, order).log_likelihood, texts))
    assert log_likelihoods(model, list(map(np.array, texts)), END) == pytest.approx(expected, 1e-5)

    running = np.concatenate(texts)
    assert log_likelihoods(model, [running], END)[0] == pytest.approx(sum(expected), 1e-5)
    features, _ = model.read(torch.tensor([[END, *running[:-1]]]), model.start(1))
    logits = model.logits(features[0])
    assert logits.exp().sum(1).tolist() == pytest.approx([1] * len(running), 1e-5)
    assert logits[range(len(running)), running].sum() == pytest.approx(sum(expected), 1e-5)
