import random

import pytest

_HAN = "的一是在不了有和人这中大为上个国我以要他时来用们生到作地于出就分对成会可主发年动同工"
_WORDS = "mill river wheel stone flour bread town farmer night water gate book".split()


@pytest.fixture(scope="session")
def random_lines():
    """Seeded Chinese and English lines, a share of which repeat an earlier one."""

    def make(count, seed=0, repeats=0.2):
        draw, lines = random.Random(seed), []
        for number in range(count):
            if lines and draw.random() < repeats:
                lines.append(draw.choice(lines))
            elif draw.random() < 0.5:
                lines.append("".join(draw.choices(_HAN, k=draw.randint(2, 40))) + f"{number}。")
            else:
                lines.append(" ".join(draw.choices(_WORDS, k=draw.randint(1, 12))) + f" {number}")
        return lines

    return make


@pytest.fixture(scope="session")
def column():
    return lambda records, name="text": [record[name] for record in records]


@pytest.fixture(scope="session")
def contents():
    """All that two builds must agree on."""

    def of(corpus):
        corpus.verify()
        vocabulary = corpus.vocabulary()
        drops = sorted(corpus.drops(), key=lambda drop: (drop["source"], drop["record"]))
        return list(corpus), drops, corpus.counts, vocabulary.words, list(vocabulary.counts)

    return of
