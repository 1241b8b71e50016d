import logging
import math

import numpy as np
import pytest
import torch

import trainers
from pipeline import Normalize, SettingError
from trainers.generator.defaults import choose_settings
from trainers.generator.learner import GeneratorLearner


class Killed(Exception):
    pass


def same_weights(first, second):
    return all(map(torch.equal, first.module.parameters(), second.module.parameters()))


@pytest.mark.parametrize(
    "settings",
    [
        {"arch": "lstm", "layers": 2, "weight_dropout": 0.2},
        {"arch": "transformer", "optimizer": "adam", "precision": "float32"},
        {"arch": "nnlm", "optimizer": "sgd", "learning_rate": 1},
    ],
)
def test_a_killed_run_resumes_to_the_same_weights(train, valid, tmp_path, monkeypatch, settings):
    settings = settings | {"valid": valid, "dropout": 0.2, "samples": 4, "batch_size": 40}
    whole, loss, steps = train(**settings), GeneratorLearner.loss, []

    def mortal(learner, batch):
        steps.append((batch.epoch, batch.step))
        if len(steps) in (3, 9):
            raise Killed
        return loss(learner, batch)

    monkeypatch.setattr(GeneratorLearner, "loss", mortal)
    for _ in range(2):
        with pytest.raises(Killed):
            train(tmp_path, checkpoint_seconds=0, **settings)
    assert same_weights(train(tmp_path, **settings), whole)
    assert (len(steps), steps[3], steps[9]) == (12, (0, 2), (1, 2))
    assert not (tmp_path / "checkpoint.safetensors").exists()


def test_the_seed_decides_the_weights(train):
    assert same_weights(train(seed=1), train(seed=1))
    assert not same_weights(train(seed=1), train(seed=2))


def test_a_diverging_run_leaves_the_earlier_model(train, tmp_path):
    earlier = train(tmp_path)
    with pytest.raises(trainers.TrainingError, match="lower learning rate"):
        train(tmp_path, learning_rate=50)
    assert same_weights(trainers.load(tmp_path), earlier)


def test_held_out_records_stay_out_of_the_vocabulary(build, train, caplog):
    corpus = build([f"w{number} a b c d e f g h i" for number in range(2500)])
    with caplog.at_level(logging.INFO, "trainers"):
        model = train(corpus=corpus, batch_size=32, epochs=2, learning_rate=0.02)
    held_out = 2500 + 9 - len(model.vocabulary)
    assert 80 < held_out < 170
    assert f"Holding out {held_out} of 2500" in caplog.text
    # Every held-out record starts with a new word, which the model must have learnt to expect.
    assert math.exp(model.history[-1].valid_loss) < 2


def test_a_tiny_corpus_trains_whole_with_no_settings(build, caplog):
    with caplog.at_level(logging.INFO, "trainers"):
        model = trainers.train_generator(build(["one two three four"]), workers=1)
    assert "Holding nothing out" in caplog.text
    assert model.generate("one", temperature=0) == "one two three four"


def test_defaults_read_a_larger_corpus_less_often_and_guard_a_small_one():
    tiny, small, medium, large = (
        choose_settings("lstm", "word", tokens, 5000, {}) for tokens in (3e3, 6e4, 1e6, 2e7)
    )
    assert [each["epochs"] for each in (tiny, small, medium, large)] == [30, 10, 6, 1]
    assert small["dropout"] > medium["dropout"] > large["dropout"] == 0


def test_embeddings_start_from_word_vectors(train, tmp_path):
    (tmp_path / "vectors.txt").write_text("4 3\nzed 0 0 1\nann 1 0 0\nsees 0 1 0\nbob 2 0 0\n")
    trainers.import_vectors(tmp_path / "vectors.txt", tmp_path / "vectors")
    model = train(vectors=tmp_path / "vectors", dimension=None, learning_rate=1e-9)
    table = model.module.embedding.weight.detach().numpy()
    ann, bob, sees = table[model.vocabulary.lookup(["ann", "bob", "sees"])]
    assert ann == pytest.approx(bob, abs=1e-6)
    assert np.sign(ann - sees).tolist()[:2] == [1, -1]
    with pytest.raises(SettingError, match="dimension 3"):
        train(vectors=tmp_path / "vectors", dimension=8)


@pytest.mark.parametrize(
    "bad",
    [
        {"min_count": 10_000},
        {"arch": "cnn"},
        {"unit": "byte"},
        {"device": "cuda:99"},
        {"optimizer": "lion"},
        {"dropout": 1},
        {"epochs": -1},
        {"batch_size": 0},
        {"hidden": 10**15},
        {"order": 3},
        {"order": 1, "arch": "ngram"},
        {"heads": 5, "arch": "transformer"},
    ],
)
def test_a_bad_setting_is_named(train, bad):
    with pytest.raises(SettingError, match=next(iter(bad))):
        train(**bad)


def test_a_corpus_without_words_trains_by_character(build, train):
    corpus = build(["abc"] * 3, Normalize())
    with pytest.raises(SettingError, match="--unit char"):
        train(corpus=corpus)
    assert train(corpus=corpus, unit="char", arch="ngram").generate(temperature=0) == "abc"


def test_only_the_very_same_run_is_not_repeated(build, corpus, train, tmp_path, caplog):
    def is_reused(**settings):
        caplog.clear()
        with caplog.at_level(logging.INFO, "trainers"):
            model = train(tmp_path, **{"epochs": 1} | settings)
        assert same_weights(model, trainers.load(tmp_path))
        return "up to date" in caplog.text

    assert not is_reused()
    assert is_reused(checkpoint_seconds=5)
    next(tmp_path.glob("weights-*")).write_bytes(b"damaged")
    assert not is_reused()
    shuffled = build([record["text"] for record in corpus][::-1])
    settings = {}
    for change in ({"corpus": shuffled}, {"valid": corpus}, {"max_words": 5}, {"seed": 1}):
        settings |= change
        assert not is_reused(**settings)
    assert is_reused(**settings)
