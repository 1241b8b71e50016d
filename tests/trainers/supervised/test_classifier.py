import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from sklearn import metrics

import trainers
from pipeline import InputError, Map, Normalize, Segment, SettingError, from_records
from trainers.classifier import bag_learner
from trainers.classifier.ngrams import Ids, hash_ngrams
from trainers.classifier.train import ARCHITECTURES

SMALL = {"dimension": 16, "hidden": 16, "epochs": 12, "batch_size": 16, "learning_rate": 0.02}
SMALL |= {"workers": 1, "precision": "float32"}


def train(corpus, out=None, arch="bag", **settings):
    small = {} if arch == "bag" else SMALL
    return trainers.train_classifier(corpus, out, arch=arch, **small | settings)


def accuracy(model, records):
    answers = model.predict([record["text"] for record in records])
    return np.mean([a == record["label"] for a, record in zip(answers, records, strict=True)])


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


@pytest.fixture(scope="module")
def corpus(build, reviews):
    return build(reviews(150))


@pytest.fixture(scope="module")
def bag(corpus):
    return train(corpus)


@pytest.mark.parametrize(
    ("arch", "unit"), [*((arch, None) for arch in ARCHITECTURES), ("lstm", "word"), ("bag", "char")]
)
def test_each_architecture_learns_and_scores_a_text_alike_anywhere(
    corpus, reviews, tmp_path, arch, unit
):
    model = train(corpus, tmp_path, arch, unit=unit)
    assert accuracy(model, reviews(100, seed=1)) >= 0.95
    texts = ["味道美味", "", "的了", None, "never seen 𠮷", "难吃" * 600]
    together = model.probabilities(texts)
    assert together.shape == (6, 3)
    np.testing.assert_allclose(together.sum(axis=1), 1, rtol=1e-5)
    alone = [trainers.load(tmp_path).probabilities([text])[0] for text in texts]
    np.testing.assert_allclose(alone, together, atol=1e-5)
    assert (model.predict([]), model.predict("难吃")) == ([], "坏")


def test_a_bag_loads_in_a_new_process_without_torch(corpus, bag, tmp_path):
    train(corpus, tmp_path)
    script = (
        "import sys, trainers\n"
        "print(trainers.load(sys.argv[1]).probabilities('\\u96be\\u5403').tolist())\n"
        "assert 'torch' not in sys.modules"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path])
    assert json.loads(output) == bag.probabilities("难吃").tolist()


def test_hashes_are_the_distinct_known_ngrams():
    random = np.random.default_rng(0)
    offsets = np.append(0, np.cumsum(random.integers(0, 30, 40)))
    ids = random.integers(-1, 4, offsets[-1])
    hashes, starts = hash_ngrams(Ids.of(ids, offsets), Ids.of(ids, offsets), (2, 3), 1 << 24)
    ngrams = [
        {
            (longest, *row[at : at + size])
            for longest in (2, 3)
            for size in range(1, longest + 1)
            for at in range(len(row) - size + 1)
            if -1 not in row[at : at + size]
        }
        for row in np.split(ids, offsets[1:-1])
    ]
    found = [set(row) for row in np.split(hashes, starts[1:-1])]
    assert np.diff(starts).tolist() == list(map(len, ngrams))
    assert [len(a & b) for a in found for b in found] == [
        len(a & b) for a in ngrams for b in ngrams
    ]


def test_the_compiled_step_is_the_embedding_bags_autograd_step(corpus):
    scorer = train(corpus, epochs=1).scorer
    bags = scorer.bags(next(corpus.batches())[:1])
    module, table = scorer.module, scorer.table.copy()
    ids, offsets, weights = map(torch.from_numpy, bags)
    scores = module(ids.long(), offsets, weights)
    np.testing.assert_allclose(scorer.scores_of(bags), scores.detach(), atol=1e-5)
    expected = 2 * torch.nn.functional.cross_entropy(scores, torch.tensor([1]))
    expected.backward()
    example = np.int32([1]), np.array([0]), np.array([0.5]), np.float32([1, 2, 1])
    scratch = np.empty(3, np.float32), np.empty(len(ids), np.int64)
    loss = bag_learner._train(bags, *example, 0.0, 0, table, *scratch)
    assert loss == pytest.approx(expected.item(), rel=1e-4)
    np.testing.assert_allclose(table, scorer.table - 0.5 * module.weight.grad.numpy(), atol=1e-5)


def test_a_corpus_of_many_groups_sorted_by_class_resumes_exactly(
    build, reviews, small_chunks, monkeypatch, interrupt, tmp_path
):
    small_chunks(chunk=2048)
    monkeypatch.setattr(bag_learner, "_GROUP_TOKENS", 2048)
    corpus = build(sorted(reviews(900), key=lambda record: record["label"]))
    whole = train(corpus, epochs=2)
    assert accuracy(whole, reviews(100, seed=1)) >= 0.95
    interrupt(lambda: train(corpus, tmp_path, epochs=2, checkpoint_seconds=0))
    np.testing.assert_array_equal(
        train(corpus, tmp_path, epochs=2).scorer.table, whole.scorer.table
    )


@pytest.mark.parametrize("arch", ["bag", "gru"])
def test_class_weights_decide_an_ambiguous_text(build, arch):
    labels = ["common"] * 30 + ["rare"] * 10 + [None] * 9
    corpus = build([{"text": "same words", "label": a} for a in labels], keep_duplicates=True)

    def chance_of_rare(weights):
        return train(corpus, arch=arch, class_weights=weights).probabilities("same words")[1]

    chances = [chance_of_rare(weights) for weights in (None, "balanced", {"rare": 9})]
    assert chances == pytest.approx([0.25, 0.5, 0.75], abs=0.12)


def test_a_bag_knows_unseen_words_by_their_vectors_in_any_case(build, vectors, tmp_path):
    meanings = vectors({"good": (1, 0), "Superb": (1, 0.1), "bad": (0, 1), "awful": (0.1, 1)})
    corpus = build([{"text": "Good film", "label": "+"}, {"text": "bad film", "label": "-"}])
    train(corpus, tmp_path, vectors=meanings)
    assert trainers.load(tmp_path).predict(["superb", "AWFUL", "good"]) == ["+", "-", "+"]


def test_a_network_starts_from_vectors(corpus, vectors):
    meanings = vectors({"美味": (1, 0, 0), "新鲜": (1, 0, 0), "难吃": (0, 1, 0)})
    settings = {"dimension": None, "epochs": 1, "learning_rate": 1e-9}
    scorer = train(corpus, arch="lstm", vectors=meanings, **settings).scorer
    one, alike, other = scorer.module.embedding.weight[scorer.vocabulary.lookup(meanings.words)]
    assert (torch.allclose(one, alike, atol=1e-5), torch.allclose(one, other)) == (True, False)


def test_scores_agree_with_scikit_learn(bag, corpus, reviews, save, tmp_path):
    records = [r | {"text": r["text"] + "呢"} for r in reviews(60, seed=2)]
    records[:9] = [r | {"label": "<新&类>" if n < 3 else "好"} for n, r in enumerate(records[:9])]
    seen = {key: next(iter(corpus))[key] for key in ("text", "label")}
    records += [seen | {"text": f" {seen['text']}"}] * 2
    path = save("test.jsonl", lines([*records, {"text": "无", "label": None}]))
    with pytest.warns(match="no class '<新&类>'"):
        scores = bag.evaluate(path, errors=3, plot=tmp_path / "plot.svg")
    gold, texts = ([record[key] for record in records] for key in ("label", "text"))
    found = bag.predict(texts)
    report = metrics.classification_report(gold, found, output_dict=True, zero_division=0)
    assert scores["accuracy"] == pytest.approx(report["accuracy"])
    assert scores["macro_f1"] == pytest.approx(report["macro avg"]["f1-score"])
    for name, ours in scores["classes"].items():
        assert list(ours.values()) == pytest.approx(list(report[name].values()))
    names = list(scores["classes"])
    matrix = [[scores["confusion"][a].get(b, 0) for b in names] for a in names]
    assert matrix == metrics.confusion_matrix(gold, found, labels=names).tolist()
    commonest = corpus.vocabulary("label").words[0]
    assert scores["majority_baseline"] == gold.count(commonest) / 62
    assert (scores["records"], scores["unlabelled"], scores["training_overlap"]) == (62, 1, 2)
    assert scores["accuracy_without_overlap"] == metrics.accuracy_score(gold[:60], found[:60])
    chances = bag.probabilities(texts).max(axis=1)
    wrong = sorted((n for n in range(62) if gold[n] != found[n]), key=lambda n: -chances[n])
    assert [error["line"] for error in scores["worst_errors"]] == [n + 1 for n in wrong[:3]]
    assert "<新&类>" in ElementTree.parse(tmp_path / "plot.svg").getroot().itertext()


def test_a_corpus_that_was_built_otherwise_is_cut_again(bag, corpus, build, reviews):
    other = build(reviews(50, seed=3), segmenter="whitespace")
    assert bag.evaluate(other)["accuracy"] == 1
    assert train(corpus, valid=other, unit="word").history[-1].valid_loss == 0


def test_a_function_that_changed_the_text_is_asked_for(reviews, tmp_path):
    def swap(record):
        return record | {"text": record["text"].replace("难吃", "terrible")}

    stream = from_records(reviews(80)) | Map(swap) | Normalize() | Segment()
    train(stream.write(tmp_path / "corpus"), tmp_path / "model")
    with pytest.raises(SettingError, match="functions="):
        trainers.load(tmp_path / "model").predict("难吃")
    assert trainers.load(tmp_path / "model", [Map(swap)]).predict("难吃") == "坏"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"arch": "cnn"}, "Choose from bag"),
        ({"hidden": 8}, "bag classifier has no setting hidden"),
        ({"min_count": 999}, "min_count=999"),
        ({"arch": "lstm", "min_count": 999}, "min_count=999"),
        ({"arch": "transformer", "heads": 3}, "multiple of heads"),
        ({"ngrams": 0, "char_ngrams": 0}, "ngrams and char_ngrams"),
        ({"dropout": 1}, "dropout must be"),
        ({"class_weights": {"无": 2}}, "the classes are"),
    ],
)
def test_wrong_settings_are_named(corpus, settings, message):
    with pytest.raises(SettingError, match=message):
        train(corpus, **settings)


def test_data_without_usable_labels_is_refused(build, bag, save):
    with pytest.raises(SettingError, match="--label FIELD"):
        train(build(["no label"]))
    with pytest.raises(SettingError, match="2 to 10,000 classes"):
        train(build([{"text": "one class", "label": "a"}]))
    with pytest.raises(InputError, match="no class '7'"):
        bag.evaluate(save("a.csv", "text,label\n好吃,7\n"))


def test_a_class_that_rests_on_a_stop_word(build):
    things = "exam match train show class party market concert".split()
    labels = {"Where": "place", "When": "time", "Who": "person"}
    rows = [{"text": f"{w} is the {t}?", "label": labels[w]} for w in labels for t in things]
    model = trainers.train_classifier(build(rows))
    assert model.predict([f"{word} is the dinner?" for word in labels]) == list(labels.values())
    with pytest.raises(InputError, match="list or one column"):
        model.predict({"text": "Who?"})


def test_every_row_gets_its_answer_and_its_kept_field(build, reviews, save):
    model = trainers.train_classifier(build(reviews(60)))
    path = save("a.jsonl", '{"id": 7, "text": "美味"}\n{"id": 8}\n{"id": 9, "text": "难吃"}\n')
    answers = list(model.predict_files(path, keep="id"))
    assert [(a["line"], a["text"]) for a in answers] == [(1, "美味"), (2, ""), (3, "难吃")]
    assert [(a["id"], a["label"]) for a in answers[::2]] == [("7", "好"), ("9", "坏")]
