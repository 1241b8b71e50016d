import numpy as np
import pytest
import torch
from gensim.models.fasttext_inner import compute_ngrams

import trainers
from pipeline import Corpus, SettingError
from trainers.batches import context_sampler
from trainers.training import Plan
from trainers.vectors import word2vec
from trainers.vectors.subwords import Subwords
from trainers.vectors.word2vec_learner import Word2VecLearner


@pytest.fixture
def many_groups(monkeypatch):
    monkeypatch.setattr(context_sampler, "BLOCK_TOKENS", 64)
    monkeypatch.setattr(Word2VecLearner, "_batch_size", lambda *_: 256)
    monkeypatch.setattr(context_sampler, "GROUP_BLOCKS", 8)


@pytest.mark.parametrize("subwords", [False, True])
@pytest.mark.parametrize("algorithm", ["cbow", "skipgram"])
def test_two_threads_learn_the_topics(corpus, knows_topics, many_groups, algorithm, subwords):
    model = trainers.train_word2vec(corpus, algorithm=algorithm, subwords=subwords, workers=2)
    assert knows_topics(model)
    assert model.history[-1].loss < 0.7 * model.history[0].loss


@pytest.mark.parametrize("subwords", [False, True])
def test_the_module_learns_them_by_autograd(corpus, knows_topics, subwords):
    settings = {"autograd": True, "subwords": subwords, "epochs": 3, "sample": 0}
    assert knows_topics(trainers.train_word2vec(corpus, workers=1, **settings))


def test_one_worker_and_one_seed_give_identical_weights(corpus, model):
    again, other = (trainers.train_word2vec(corpus, epochs=10, workers=1, seed=s) for s in (0, 1))
    assert np.array_equal(again.vectors, model.vectors)
    assert not np.array_equal(other.vectors, model.vectors)


def test_an_interrupted_run_resumes_to_the_same_weights(corpus, many_groups, monkeypatch, tmp_path):
    expected = trainers.train_word2vec(corpus, epochs=2, workers=1)
    train_group, calls = Word2VecLearner._train_group, []

    def interrupted(self, epoch, number, rate):
        calls.append((epoch, number))
        if len(calls) == self.order.groups + 4:
            raise KeyboardInterrupt
        return train_group(self, epoch, number, rate)

    monkeypatch.setattr(Word2VecLearner, "_train_group", interrupted)
    monkeypatch.setattr(word2vec, "Plan", lambda epochs: Plan(epochs=epochs, checkpoint_seconds=0))
    with pytest.raises(KeyboardInterrupt):
        trainers.train_word2vec(corpus, tmp_path, epochs=2, workers=1)
    calls.clear()
    resumed = trainers.train_word2vec(corpus, tmp_path, epochs=2, workers=1)
    assert calls[0] == (1, 3)
    assert np.array_equal(resumed.vectors, expected.vectors)


def test_validation_scores_without_training(corpus, model, write_corpus, topic_lines):
    valid = write_corpus(topic_lines(count=100, seed=1))
    checked = trainers.train_word2vec(corpus, valid=valid, epochs=10, workers=1)
    assert [epoch.loss for epoch in checked.history] == [epoch.loss for epoch in model.history]
    assert checked.history[-1].valid_loss == pytest.approx(model.history[-1].loss, rel=0.2)


def test_the_module_takes_the_datasets_batches_and_shares_the_weights(corpus, model):
    batch, module = trainers.ContextDataset(corpus).batch(0, 0), model.module()
    noise = torch.randint(len(model), (len(batch.centers), 5), generator=torch.Generator())
    right, wrong = (
        module(batch.ids, batch.offsets, t, noise) for t in (batch.centers, noise[:, 0])
    )
    assert right < 0.7 * wrong
    assert np.shares_memory(module.inputs.weight.detach().numpy(), model.vectors)


@pytest.mark.parametrize("subwords", [False, True])
def test_training_continues_on_an_appended_corpus(
    write_corpus, topic_lines, knows_topics, tmp_path, subwords
):
    new_topic = ["tiger", "lion", "puma", "lynx"]
    corpus = write_corpus(topic_lines())
    old = trainers.train_word2vec(corpus, tmp_path, subwords=subwords, epochs=30, workers=1)
    write_corpus(topic_lines([new_topic], 400), corpus.path, append=True)
    barely = trainers.train_word2vec(corpus.path, start_from=old, epochs=1, learning_rate=1e-9)
    new = trainers.train_word2vec(Corpus(corpus.path), tmp_path, start_from=tmp_path, epochs=30)
    assert new.words[: len(old)] == old.words
    assert sorted(new.words[len(old) :]) == sorted(new_topic)
    np.testing.assert_allclose(barely.vectors[: len(old)], old.vectors, atol=1e-5)
    assert knows_topics(new) and knows_topics(new, [new_topic])


def test_words_absent_from_the_new_corpus_keep_their_vectors(model, write_corpus, topic_lines):
    new = trainers.train_word2vec(write_corpus(topic_lines([["x", "y", "z"]])), start_from=model)
    assert np.array_equal(new.vectors[: len(model)], model.vectors)
    with pytest.raises(SettingError, match="dimension=100"):
        trainers.train_word2vec(write_corpus(["a b"]), start_from=model, dimension=50)


def test_ngrams_are_those_of_fasttext():
    words = ["a", "where", "naïve", "中文词", "banana"]
    subwords = Subwords.learn(words, (2, 5))
    bags = subwords.bags(words)
    for word, ids in zip(words, np.split(bags.ids, bags.offsets[1:]), strict=True):
        assert sorted(subwords.ngrams.words[i] for i in ids) == sorted(compute_ngrams(word, 2, 5))


def test_unseen_words_get_vectors_from_their_ngrams(corpus, tmp_path):
    trainers.train_word2vec(corpus, tmp_path, subwords=True, algorithm="skipgram", epochs=20)
    model = trainers.load(tmp_path)
    assert model.similarity("violinist", "oboe") > model.similarity("violinist", "apple") + 0.3
    assert model.similarity("南京市", "深圳") > model.similarity("南京市", "apple") + 0.3
    with pytest.raises(LookupError):
        model["qqqq"]


@pytest.mark.parametrize("train", [trainers.train_word2vec, trainers.train_glove])
def test_a_corpus_with_nothing_to_learn_names_the_setting(train, write_corpus):
    with pytest.raises(SettingError, match="min_count"):
        train(write_corpus(["all words differ"]))
    with pytest.raises(trainers.TrainingError, match="No record has two words"):
        train(write_corpus(["a", "b"] * 5))


@pytest.mark.parametrize("train", [trainers.train_word2vec, trainers.train_glove])
def test_divergence_is_an_error(train, corpus):
    with pytest.raises(trainers.TrainingError, match="diverged"):
        train(corpus, learning_rate=1000)


@pytest.mark.parametrize(
    "setting",
    [
        {"algorithm": "sg"},
        {"dimension": 0},
        {"window": 1000},
        {"negatives": 0},
        {"negatives": 10**8},
        {"sample": -1},
        {"ngrams": (3, 6)},
        {"column": "label"},
        {"device": "abacus"},
        {"epochs": 0},
    ],
)
def test_a_wrong_setting_is_named(corpus, setting):
    with pytest.raises(SettingError, match=next(iter(setting))):
        trainers.train_word2vec(corpus, **setting)
