import json
import shutil
import sys
from fnmatch import fnmatch

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import trainers
from pipeline import MissingExtraError
from trainers import ModelError
from trainers.pretrained import files


@pytest.fixture
def folder(tiny, tmp_path):
    return shutil.copytree(tiny("bert", "classifier"), tmp_path / "copy")


@pytest.fixture
def downloads(monkeypatch, folder):
    """Stands in for the Hub, which has the one model owner/tiny."""
    asked = []

    def download(name, allow_patterns, **_):
        asked.append(name)
        for file in ("pytorch_model.bin", "modeling.py", "tf_model.h5"):
            assert not any(fnmatch(file, pattern) for pattern in allow_patterns)
        if name != "owner/tiny":
            raise FileNotFoundError("Repository not found")
        return folder

    monkeypatch.setattr(files, "snapshot_download", download)
    monkeypatch.chdir(folder.parent)
    return asked


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_bytes()) | changes), "utf-8")


def test_only_a_name_is_downloaded(downloads, tmp_path):
    (tmp_path / "build").mkdir()
    for slip in ("build/clasifier", "./owner/tiny", "modle", "a/b/c", tmp_path / "owner" / "tiny"):
        with pytest.raises(ModelError, match="is not a model"):
            trainers.load(slip)
    with pytest.raises(ModelError, match="no folder of a Hugging Face model"):
        files.ModelFiles("build/bret")
    with pytest.raises(ModelError, match="is not a model"):
        trainers.Segmenter.load("owner/tiny")
    assert downloads == []
    assert trainers.Classifier.load("owner/tiny").labels == ["neg", "mixed", "pos"]
    with pytest.raises(ModelError, match="no folder owner/tinny, and Hugging Face"):
        trainers.load("owner/tinny")
    assert downloads == ["owner/tiny", "owner/tinny"]


def test_shards_are_read_unless_there_is_one_whole_file(folder):
    expected, whole = trainers.load(folder).probabilities("good"), folder / "model.safetensors"
    weights = {name: each.clone() for name, each in load_file(whole).items()}
    bias, last = weights.pop("classifier.bias"), folder / "model-00002-of-00002.safetensors"
    save_file(weights, folder / "model-00001-of-00002.safetensors")
    save_file({"classifier.bias": bias + torch.arange(3)}, last)
    assert trainers.load(folder).probabilities("good") == pytest.approx(expected)
    whole.unlink()
    assert trainers.load(folder).probabilities("good")[2] > expected[2]


def test_pieces_without_weights_are_refused(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["corpusmill"])
    tokenizer.save_pretrained(folder)
    with pytest.raises(ModelError, match="weights lack"):
        trainers.load(folder)


def test_a_pickle_is_refused(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(ModelError, match="pickle"):
        trainers.load(folder)


def test_a_models_own_code_is_not_run(folder, monkeypatch):
    monkeypatch.setattr("transformers.modeling_utils.kernelize", lambda *_, **__: pytest.fail())
    expected = trainers.load(folder).probabilities("good").tolist()
    (folder / "own.py").write_text("raise SystemExit('It ran.')")
    own = dict.fromkeys(("AutoConfig", "AutoModelForSequenceClassification"), "own.Own")
    edit(folder / "config.json", auto_map=own, attn_implementation="owner/kernels")
    edit(folder / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.Own", "own.Own"]})
    assert trainers.load(folder).probabilities("good").tolist() == expected
    edit(folder / "config.json", model_type="own")
    with pytest.raises(ModelError, match="never run"):
        trainers.load(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"architectures": ["BertForMaskedLM"]}, "--pretrained"),
        ({"problem_type": "multi_label_classification"}, "many labels"),
        ({"num_hidden_layers": 3}, "do not fit"),
        ({"intermediate_size": 8}, "do not fit"),
        ({"hidden_size": "wide"}, "Cannot read"),
    ],
)
def test_a_model_that_cannot_answer(folder, changes, message):
    edit(folder / "config.json", **changes)
    with pytest.raises(ModelError, match=message):
        trainers.load(folder)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_damaged_or_missing_file(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(ModelError, match="Cannot read"):
        trainers.load(folder)
    (folder / name).unlink()
    with pytest.raises(ModelError, match="has no"):
        trainers.load(folder)


def test_a_missing_extra_names_its_command(folder, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("trainers.pretrained")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(MissingExtraError, match=r"pip install .*\[pretrained\]"):
        trainers.load(folder)
    with pytest.raises(MissingExtraError, match="no folder built/model"):
        trainers.load("built/model")
