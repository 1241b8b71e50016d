import json
import shutil
from itertools import product

import numpy as np
import pytest
import torch

import trainers
from pipeline import SettingError, from_records
from trainers.pretrained import encoder
from trainers.training import loop

QUICK = {"learning_rate": 0.02, "batch_size": 16, "precision": "float32", "workers": 1}


@pytest.fixture(scope="module")
def reviews(tmp_path_factory):
    """Only the last word tells the class, and a window of 8 ends before it."""
    starts = "the film was " * 3, "was the film " * 3
    pairs = product(starts, ["good", "bad"] * 12)
    records = [{"text": start + label, "label": label} for start, label in pairs]
    return from_records(records).write(tmp_path_factory.mktemp("reviews"))


def test_a_classifier_reads_to_the_end_and_stands_alone(tiny, reviews, tmp_path, capfd):
    source = shutil.copytree(tiny("bert", "encoder", 0.2), tmp_path / "bert")
    capfd.readouterr()
    settings = QUICK | {"pretrained": source, "epochs": 12, "max_length": 8, "dropout": 0}
    settings["learning_rate"] = 0.005
    model = trainers.train_classifier(reviews, tmp_path / "model", **settings)
    shutil.rmtree(source)
    loaded, texts = (
        trainers.load(tmp_path / "model"),
        ["the film was " * 3 + end for end in ("bad", "good")],
    )
    assert loaded.predict(texts) == ["bad", "good"]
    assert loaded.evaluate(reviews)["accuracy"] == 1
    assert (loaded.probabilities(texts) == model.probabilities(texts)).all()
    assert capfd.readouterr() == ("", "")
    assert str(tmp_path) not in "".join(f.read_text("utf-8") for f in tmp_path.glob("model/*.json"))


@pytest.mark.parametrize(("family", "precision"), [("roberta", "bfloat16"), ("electra", "float32")])
def test_a_tagger_through_the_commands(cli, tiny, save, tmp_path, family, precision):
    first = "Ada B-PER\nLane I-PER\nleft O\nYork B-LOC\n. O\n\n"
    gold = save("gold.conll", (first + "York B-LOC\nwas O\ngood O\n\n") * 4)
    corpus, model = tmp_path / "corpus", tmp_path / "model"
    cli("build", gold, "--keep-duplicates", "--out", corpus)
    options = ("--learning-rate", 0.02, "--max-length", 12, "--precision", precision)
    command = ("train", "tagger", corpus, "--out", model, "--workers", 1, *options)
    command += ("--pretrained", tiny(family, "encoder", 0.02))
    cli(*command)
    assert json.loads(cli("evaluate", model, gold, "--json").stdout)["f1"] == 1
    entities = trainers.load(model).predict("Ada  Lane left York.")["entities"]
    assert [(e["text"], e["label"]) for e in entities] == [("Ada  Lane", "PER"), ("York", "LOC")]
    assert "up to date" in cli(*command).stderr


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
def test_gradients_are_those_of_transformers(tiny, reference, family, monkeypatch):
    monkeypatch.setitem(encoder._PIECES_AT_ONCE, "cpu", 8)  # So that groups are recomputed.
    folder, texts = tiny(family, "classifier"), ["good", "the film was bad", "York", "very good"]
    theirs, tokenizer = reference(folder, "classifier")
    reader = trainers.load(folder).scorer
    reader.read(texts).square().sum().backward()
    padded = tokenizer(texts, padding=True, return_token_type_ids=False, return_tensors="pt")
    theirs.requires_grad_(True)(**padded).logits.square().sum().backward()
    for ours, expected in zip(reader.module.parameters(), theirs.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, expected.grad, atol=2e-3, rtol=1e-3)


def test_frozen_layers_stay_and_a_run_resumes(tiny, reference, reviews, tmp_path, monkeypatch):
    folder = tiny("distilbert", "classifier")  # Its head, of three classes, is replaced.
    settings = QUICK | {"pretrained": folder, "epochs": 2, "frozen_layers": 1}
    whole = trainers.train_classifier(reviews, **settings).scorer.module.model
    before = reference(folder, "classifier")[0].base_model.state_dict()
    after = whole.base_model.state_dict()
    changed = {name for name in before if not before[name].equal(after[name])}
    assert changed and all("layer.1." in name for name in changed)

    def write_then_stop(*arguments, write=loop.write_checkpoint):
        write(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "write_checkpoint", write_then_stop)
        trainers.train_classifier(reviews, tmp_path, checkpoint_seconds=0, **settings)
    assert (tmp_path / "checkpoint.safetensors").exists()
    resumed = trainers.train_classifier(reviews, tmp_path, **settings).scorer.module.model
    np.testing.assert_array_equal(resumed.classifier.weight.data, whole.classifier.weight.data)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"arch": "lstm"}, "--arch"),
        ({"vectors": "any"}, "--vectors"),
        ({"hidden": 8}, "no setting hidden"),
        ({"max_length": 33}, "from 8 to 32"),
        ({"frozen_layers": 3}, "from 0 to 2"),
    ],
)
def test_settings_that_cannot_work(tiny, reviews, settings, message):
    with pytest.raises(SettingError, match=message):
        trainers.train_classifier(reviews, pretrained=tiny("roberta", "encoder", 0.02), **settings)
