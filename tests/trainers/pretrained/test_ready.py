import json
import random

import numpy as np
import pytest
import torch
import transformers

import trainers
from pipeline import InputError, SettingError
from trainers.pretrained import encoder
from trainers.pretrained.pieces import Pieces
from trainers.training.hardware import threads

# ELECTRA takes the padded path, and the others the packed one.
FAMILIES = ["bert", "distilbert", "roberta", "electra"]
TEXTS = ["the film was good", "bad", "", "Ada left York.", "bad", "北京 is very good", "Lane"]


@pytest.mark.parametrize("family", [*FAMILIES, "xlm-roberta", "camembert"])
def test_a_classifier_answers_as_transformers_does(tiny, reference, family, monkeypatch):
    monkeypatch.setitem(encoder._PIECES_AT_ONCE, "cpu", 24)
    monkeypatch.setattr(encoder, "_FEWEST_PIECES", 4)
    folder = tiny(family, "classifier")
    theirs, tokenizer = reference(folder, "classifier")
    logits = [theirs(tokenizer([text], return_tensors="pt").input_ids).logits for text in TEXTS]
    expected = torch.cat(logits).softmax(1).numpy()
    model = trainers.load(folder)
    assert np.ptp(expected, axis=0).max() > 0.01
    with threads(2):
        np.testing.assert_allclose(model.probabilities(TEXTS), expected, atol=1e-4)
        assert torch.get_num_threads() == 2
    assert model.predict(TEXTS) == [theirs.config.id2label[n] for n in expected.argmax(1)]
    assert model.predict([]) == []


@pytest.mark.parametrize("family", FAMILIES)
def test_a_word_gets_the_tag_of_its_first_piece(tiny, reference, family):
    folder = tiny(family, "tagger")
    theirs, tokenizer = reference(folder, "tagger")
    sentences = [["Ada", "Lanes", "left", "Yorkshire", "."], [], ["the", "zoo"], ["Oslo"]]
    expected = []
    for words in sentences:
        encoded = tokenizer("".join(f" {word}" for word in words), return_tensors="pt")
        best = theirs(encoded.input_ids).logits[0].argmax(1).tolist()
        firsts = [encoded.word_ids().index(number) for number in range(len(words))]
        expected.append([theirs.config.id2label[best[first]] for first in firsts])
    model = trainers.load(folder)
    assert len({tag for tags in expected for tag in tags}) > 1
    assert model.tag(sentences) == list(map(model.tagset.respell, expected))
    assert len(model.tag([["\u200b", "", "a"]])[0]) == 3


def test_entities_are_those_of_the_pipeline(tiny):
    folder, texts = tiny("bert", "tagger"), [*filter(None, TEXTS), "Ada  Lanes, in Yorkshire"]
    theirs = transformers.pipeline("ner", str(folder), aggregation_strategy="first")(texts)
    expected = [[(e["start"], e["end"], e["entity_group"]) for e in found] for found in theirs]
    ours = [answer["entities"] for answer in trainers.load(folder).predict(texts)]
    assert any(expected)
    assert [[(e["start"], e["end"], e["label"]) for e in found] for found in ours] == expected


def test_a_long_text_is_the_mean_of_its_windows(tiny, reference):
    folder, parts = tiny("bert", "classifier"), ["good " * 30, "film " * 30, "bad " * 30]
    theirs, tokenizer = reference(folder, "classifier")
    expected = theirs(tokenizer(parts, return_tensors="pt").input_ids).logits.mean(0).softmax(0)
    found = trainers.load(folder).probabilities(["good", "".join(parts)])[1]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_windows_want_every_word_once_and_give_it_context(tiny):
    pieces, draw = (
        Pieces((tiny("bert", "tagger") / "tokenizer.json").read_text("utf-8"), 1),
        random.Random(0),
    )
    for _ in range(300):
        sizes, ids = draw.choices([1, 1, 2, 3, 50], k=draw.randrange(40)), iter(range(100, 9000))
        words, longest = [[next(ids) for _ in range(size)] for size in sizes], draw.randint(8, 40)
        windows, margin = pieces.word_windows(words, longest), (longest - 2) // 8
        assert [w.ids[at] for w in windows for at in w.wanted] == [word[0] for word in words]
        for window in windows:
            assert len(window.ids) <= longest
            assert window.wanted[0] > margin or window.ids[1] == 100
            assert (
                window.wanted[-1] < len(window.ids) - 1 - margin or window.ids[-2] == words[-1][-1]
            )
    assert pieces.marks[1][0] not in pieces.of_texts(["a [SEP] b"])[0]


def test_commands_take_a_ready_model(cli, tiny, save):
    classifier, tagger = tiny("bert", "classifier"), tiny("roberta", "tagger")
    texts = save("new.txt", "good\n" + "Ada left " * 100 + "\n")
    answers = json.loads(cli("predict", tagger, texts, "--json").stdout)
    assert [len(answer["tags"]) for answer in answers] == [1, 200]

    model = trainers.load(classifier)
    right = model.labels.index(model.predict("good"))
    table = save("test.csv", f"text,label\ngood,{right}\ngood,{(right + 1) % 3}\n")
    with pytest.raises(InputError, match="--classes"):
        model.evaluate(table)
    with pytest.raises(SettingError, match="neg, mixed, pos"):
        model.renamed(["0", "1"])
    result = cli("evaluate", classifier, table, "--classes", "0,1,2", "--json")
    scores = json.loads(result.stdout)
    assert (scores["accuracy"], result.stderr) == (0.5, "")
    assert "training_overlap" not in scores
    assert "Only a classifier" in cli("predict", tagger, texts, "--classes", "a", ok=False).stderr
