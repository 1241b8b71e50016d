import random

import pytest

import trainers
from pipeline import Normalize, Segment, from_records

NAMES, VERBS = ["ann", "bob", "cat", "dan"], ["sees", "hears", "likes", "meets"]


def sentences(count, seed):
    """Two free choices among four in six tokens: at best a perplexity of 16 ** (1 / 6), 1.587."""
    choose = random.Random(seed).choice
    return [f"{(name := choose(NAMES))} {choose(VERBS)} only {name}." for _ in range(count)]


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    def build(texts, *stages):
        stream = from_records(texts)
        for stage in stages or (Normalize(), Segment()):
            stream |= stage
        return stream.write(tmp_path_factory.mktemp("corpus") / "corpus")

    return build


@pytest.fixture(scope="session")
def corpus(build):
    return build(sentences(400, 0))


@pytest.fixture(scope="session")
def valid(build):
    return build(sentences(60, 1))


@pytest.fixture(scope="session")
def train(corpus):
    """Trains a small network, quickly."""

    def train(out=None, corpus=corpus, **settings):
        small = {"dimension": 16, "hidden": 32, "window": 12, "batch_size": 10, "epochs": 2}
        settings = settings if settings.get("arch") == "ngram" else small | settings
        return trainers.train_generator(corpus, out, workers=1, **settings)

    return train


@pytest.fixture(scope="session", params=["lstm", "gru", "rnn", "nnlm", "transformer", "ngram"])
def trained(request, train, valid, tmp_path_factory):
    """A model of each architecture, with its folder."""
    arch, folder = request.param, tmp_path_factory.mktemp("model")
    settings = {
        "epochs": 12,
        "learning_rate": 0.01,
        "embedding_boost": 20,
        "weight_decay": 0,
        "precision": "float32",
        "dimension": 32,
        "dropout": 0,
        "word_dropout": 0,
    }
    return train(folder, arch=arch, valid=valid, **({} if arch == "ngram" else settings)), folder
