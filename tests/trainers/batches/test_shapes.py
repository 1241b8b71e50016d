"""Each batch shape against the corpus's own records."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch
from gensim.models import Word2Vec

from pipeline import Features, RemoveStopwords, Segment, Vocabulary
from trainers import BagDataset, ContextDataset, SequenceDataset, WindowDataset
from trainers.batches.columns import IGNORE
from trainers.batches.context_sampler import keep_shares

pytestmark = pytest.mark.usefixtures("small_groups")


def spell(dataset, ids):
    words = [*dataset.vocabulary.words, "<UNKNOWN>", "<END>", "<PAD>"]
    return [words[i] for i in ids]


def contexts(dataset):
    """Each example of an epoch as its row, its centre and its context."""
    return [
        (row, center, spell(dataset, ids.tolist()))
        for batch in dataset
        if len(batch.rows)
        for row, center, ids in zip(
            batch.rows.tolist(),
            spell(dataset, batch.centers),
            batch.ids.tensor_split(batch.offsets[1:]),
            strict=True,
        )
    ]


def test_bags_hold_each_record_once_with_its_label(corpus):
    dataset, found = BagDataset(corpus, 8), []
    for batch in dataset:
        bags = batch.ids.tensor_split(batch.offsets[1:])
        for row, ids, label in zip(batch.rows.tolist(), bags, batch.labels, strict=True):
            found.append((row, spell(dataset, ids), dataset.labels.words[label]))
    assert sorted(found) == [(row, r["tokens"], r["label"]) for row, r in enumerate(corpus)]


@pytest.mark.parametrize("column", ["tokens", "text"])
def test_weighted_bags_are_the_rows_of_the_feature_matrix(build, column):
    features = Features(build(["a b c", "a b b", "c a"]), ngrams=2, column=column)
    other = build(["a b a b", "a ? b", "?", "c a b", "b"])
    bag = torch.nn.EmbeddingBag.from_pretrained(torch.eye(len(features)), mode="sum")
    found = torch.zeros(len(other), len(features))
    for rank in range(2):
        for batch in BagDataset(other, 4, features=features, rank=rank, world_size=2):
            found[batch.rows] = bag(batch.ids, batch.offsets, batch.weights)
    np.testing.assert_allclose(found, features.matrix(other).toarray(), rtol=1e-6)


def test_a_record_of_stop_words_is_an_empty_bag(build):
    corpus = build(["好吃", "的了", "难吃"], stages=[Segment(), RemoveStopwords()])
    (batch,) = dataset = BagDataset(corpus, shuffle=False)
    assert batch.offsets.tolist() == [0, 1, 1]
    scores = torch.nn.EmbeddingBag(len(dataset.vocabulary), 2)(batch.ids, batch.offsets)
    assert scores.shape == (3, 2) and scores.isfinite().all()


def test_unknown_words_and_labels_and_literal_reserved_names(build):
    corpus = build([{"text": "<unk> rare <pad>", "label": "new"}, {"text": "<pad>", "label": None}])
    known = {
        "vocabulary": Vocabulary(["<pad>", "<unk>"], np.array([2, 1])),
        "labels": Vocabulary(["old"], np.array([1])),
    }
    (bags,) = BagDataset(corpus, shuffle=False, **known)
    (padded,) = SequenceDataset(corpus, shuffle=False, **known)
    assert (bags.ids.tolist(), bags.labels.tolist()) == ([1, 0, 0], [IGNORE, IGNORE])
    assert padded.ids.tolist() == [[1, 2, 0], [0, 4, 4]]


@pytest.mark.parametrize(("column", "limit"), [("tokens", None), ("tokens", 5), ("text", None)])
def test_sequences_hold_each_record_once(corpus, column, limit):
    dataset, found = SequenceDataset(corpus, 8, column=column, max_length=limit, bucket=True), []
    for batch in dataset:
        assert (batch.ids[~batch.mask] == dataset.special.pad).all()
        for row, ids, length in zip(batch.rows.tolist(), batch.ids, batch.lengths, strict=True):
            found.append((row, spell(dataset, ids[:length])))
    assert sorted(found) == [(row, list(r[column])[:limit]) for row, r in enumerate(corpus)]


def test_targets_have_their_own_vocabulary_and_padding(build):
    corpus = build([{"text": "a b", "target": "x"}, {"text": "c", "target": "y x x"}])
    (batch,) = dataset = SequenceDataset(corpus, targets="target_tokens", shuffle=False)
    assert dataset.target_vocabulary.words == ["x", "y"]
    assert batch.targets.tolist() == [[0, IGNORE, IGNORE], [1, 0, 0]]
    assert batch.target_lengths.tolist() == [1, 3]


def test_buckets_cut_padding_and_come_in_no_order_of_length(build, monkeypatch):
    monkeypatch.undo()
    corpus = build(["w " * length for length in np.random.default_rng(0).integers(1, 99, 2000)])
    batches = list(SequenceDataset(corpus, 16, bucket=True))
    assert sum(b.lengths.sum() for b in batches) > 0.95 * sum(b.ids.numel() for b in batches)
    widths = [batch.ids.shape[1] for batch in batches[:60]]
    assert abs(np.corrcoef(widths, range(60))[0, 1]) < 0.5


def test_a_packed_batch_gives_each_record_the_state_it_would_have_alone(corpus):
    dataset = SequenceDataset(corpus, 8)
    batch, embed, rnn = (
        dataset.batch(0, 0),
        torch.nn.Embedding(dataset.id_count, 3),
        torch.nn.GRU(3, 4),
    )
    _, together = rnn(batch.pack(embed(batch.ids)))
    for index, length in enumerate(batch.lengths):
        torch.testing.assert_close(together[:, index], rnn(embed(batch.ids[index, :length]))[1])


@pytest.mark.parametrize("column", ["tokens", "text"])
@pytest.mark.parametrize(("lanes", "length"), [(1, 1), (3, 7), (64, 100)])
def test_windows_predict_every_token_and_end_mark_once(corpus, column, lanes, length):
    expected, previous = Counter(), "<END>"
    for row, record in enumerate(corpus):
        for token in [*record[column], "<END>"]:
            expected[row, previous, token] += 1
            previous = token
    dataset, found = WindowDataset(corpus, lanes, length, column=column, run_tokens=50), Counter()
    for batch in dataset:
        real = batch.targets != IGNORE
        pairs = spell(dataset, batch.inputs[real]), spell(dataset, batch.targets[real])
        found.update(zip(batch.rows[real].tolist(), *pairs, strict=True))
    assert found == expected
    assert dataset.target_count == expected.total()


def test_a_lane_reads_on_until_it_is_reset(corpus):
    batches = list(WindowDataset(corpus, 3, 7, run_tokens=50))
    assert batches[0].reset.all()
    assert 1 < sum(batch.reset.any() for batch in batches) <= len(batches) / 6
    for before, batch in pairwise(batches):
        goes_on = ~batch.reset & (batch.targets[:, 0] != IGNORE)
        assert torch.equal(batch.inputs[goes_on, 0], before.targets[goes_on, -1])


@pytest.mark.parametrize("batch_size", [1, 37, 96, 8192])
@pytest.mark.parametrize("sample", [0, 1e-4])
def test_contexts_are_the_nearest_kept_words_of_the_same_record(
    corpus, batch_size, sample, monkeypatch
):
    if batch_size == 8192:
        monkeypatch.undo()
    found = contexts(ContextDataset(corpus, batch_size, window=3, sample=sample))
    centers = Counter(center for _, center, _ in found)
    assert set(centers.values()) == {1}
    records = [[word for word in record["tokens"] if word in centers] for record in corpus]
    if not sample:
        assert records == [r["tokens"] if len(r["tokens"]) > 1 else [] for r in corpus]
    radii = Counter()
    for row, center, context in found:
        words, at = records[row], records[row].index(center)
        options = [words[max(at - r, 0) : at] + words[at + 1 : at + 1 + r] for r in (1, 2, 3)]
        radii[options.index(context)] += 1
    assert min(radii[radius] for radius in range(3)) > len(found) / 6


def test_the_last_token_of_a_long_record_is_trained_and_stays_in_its_record(build, monkeypatch):
    monkeypatch.undo()
    corpus = build([" ".join(f"w{i}" for i in range(12_000)), "next record"])
    found = {c: context for _, c, context in contexts(ContextDataset(corpus, window=1, sample=0))}
    assert len(found) == 12_002
    assert (found["w11999"], found["next"]) == (["w11998"], ["record"])


def test_subsampling_keeps_the_shares_that_gensim_keeps(build, monkeypatch):
    monkeypatch.undo()
    words = np.random.default_rng(0).zipf(1.5, (100, 400)).clip(max=50)
    corpus = build([" ".join(f"w{word}" for word in line) for line in words])
    dataset, peer = ContextDataset(corpus, sample=0.01), Word2Vec(min_count=1, sample=0.01)
    peer.build_vocab(corpus.token_lists())
    words, counts = dataset.vocabulary.words, dataset.vocabulary.counts
    shares = np.array([peer.wv.get_vecattr(word, "sample_int") / 2**32 for word in words])
    np.testing.assert_allclose(keep_shares(counts, 0.01), shares, rtol=1e-5)
    kept = torch.cat([batch.centers for batch in dataset]).bincount().numpy()
    np.testing.assert_allclose(kept, shares * counts, rtol=0.08)
