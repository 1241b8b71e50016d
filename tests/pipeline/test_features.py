import json

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from pipeline import Features, Recipe, SettingError, edit_distance


@pytest.fixture
def corpus(save, tmp_path, small_chunks, random_lines):
    small_chunks(1500, 4000)
    path = save("a.txt", "\n".join([*random_lines(300), "的了"]))
    return Recipe().stream(path, encoding="utf-8").write(tmp_path / "corpus")


def on_tokens(kind, **settings):
    return kind(tokenizer=list, preprocessor=list, token_pattern=None, lowercase=False, **settings)


@pytest.mark.parametrize("ngrams", [(1, 1), (1, 2), (2, 4)])
@pytest.mark.parametrize("least", [1, 3])
@pytest.mark.parametrize("weighting", ["tfidf", "count", "binary"])
def test_equal_to_scikit_learn(corpus, weighting, ngrams, least):
    train, test = corpus.split(0.3)
    kind = TfidfVectorizer if weighting == "tfidf" else CountVectorizer
    peer = on_tokens(kind, ngram_range=ngrams, min_df=least, binary=weighting == "binary")
    expected = peer.fit_transform(train.token_lists())
    features = Features(train, weighting, ngrams=ngrams, min_records=least)
    assert features.names == list(peer.get_feature_names_out())
    assert np.allclose(features.matrix().toarray(), expected.toarray())
    unseen = peer.transform(test.token_lists()).toarray()
    assert np.allclose(features.matrix(test).toarray(), unseen)
    assert np.allclose(features.transform([r["text"] for r in test]).toarray(), unseen)


def test_characters_equal_scikit_learn(corpus, column):
    expected = TfidfVectorizer(analyzer="char", ngram_range=(1, 2)).fit_transform(column(corpus))
    assert np.allclose(
        Features(corpus, ngrams=2, column="text").matrix().toarray(), expected.toarray()
    )


def test_max_size_keeps_the_commonest(corpus):
    everything, some = Features(corpus), Features(corpus, max_size=10)
    assert sorted(some.idf) == sorted(everything.idf)[:10]
    assert some.names == sorted(some.names)
    with pytest.raises(SettingError, match="min_records"):
        Features(corpus, min_records=1000)


def test_keywords_are_the_heaviest(corpus):
    features = Features(corpus)
    for row, found in zip(features.matrix().toarray(), features.keywords(3), strict=True):
        assert [weight for _, weight in found] == sorted(row[row > 0], reverse=True)[:3]
        assert all(row[features.names.index(name)] == weight for name, weight in found)


@pytest.mark.parametrize(("name", "value"), [("max_size", -1), ("column", "line")])
def test_a_setting_without_sense_is_refused(corpus, name, value):
    with pytest.raises(SettingError, match=name):
        Features(corpus, **{name: value})


def test_one_hot(corpus):
    features = Features(corpus)
    rows = features.one_hot(["mill", "unheard-of", "river"]).toarray()
    assert rows.sum(axis=1).tolist() == [1, 0, 1]
    assert [features.names[at] for at in rows.nonzero()[1]] == ["mill", "river"]


def test_scipy_opens_the_saved_matrix(corpus, tmp_path):
    features = Features(corpus)
    features.save(tmp_path / "a.npz")
    assert (sparse.load_npz(tmp_path / "a.npz") != features.matrix()).nnz == 0
    assert json.loads(np.load(tmp_path / "a.npz")["names"].item()) == features.names


def test_fuzzy_look_up(corpus):
    assert (edit_distance("图书馆", "图画馆长"), edit_distance(["a", "bc"], ["a", "d"])) == (2, 1)
    vocabulary = corpus.vocabulary()
    count = vocabulary.counts[vocabulary.words.index("river")]
    assert vocabulary.closest("rivr", max_distance=1) == [("river", 1, count)]
