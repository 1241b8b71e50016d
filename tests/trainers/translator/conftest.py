import pytest

import trainers
from pipeline import Recipe, from_records

TINY = {"dimension": 32, "hidden": 32, "workers": 1, "precision": "float32"}
BY_HEART = {"dropout": 0, "word_dropout": 0, "epochs": 40, "batch_size": 16, "learning_rate": 0.02}


@pytest.fixture(scope="session")
def pairs(samples):
    return samples / "pairs_en_zh.tsv"


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """A corpus, by the default recipe, of pairs of texts or of a stream."""

    def write(source):
        if isinstance(source, list):
            source = from_records([{"text": text, "target": target} for text, target in source])
        return Recipe([source]).stream().write(tmp_path_factory.mktemp("corpus"))

    return write


@pytest.fixture(scope="session")
def train():
    def run(corpus, out=None, by_heart=False, **settings):
        return trainers.train_translator(
            corpus, out, **TINY | (BY_HEART if by_heart else {"epochs": 1}) | settings
        )

    return run


@pytest.fixture(scope="session")
def corpus(cli, pairs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    cli("build", pairs, "--text", 1, "--target", 2, "--out", folder)
    return folder


@pytest.fixture(scope="session")
def folder(train, corpus, tmp_path_factory):
    """English to Chinese, learnt by heart."""
    train(corpus, folder := tmp_path_factory.mktemp("translator"), by_heart=True)
    return folder


@pytest.fixture(scope="session")
def model(folder):
    return trainers.load(folder)
