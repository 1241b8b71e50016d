import json
from pathlib import Path

import numpy as np
import pytest

import trainers
from trainers.saved import ModelError, ModelFolder, read_model


def save(path, value=1.0, kind="toy"):
    with ModelFolder(path) as folder:
        folder.save(kind, {"size": 2}, {"w": np.full(2, value)}, words=["好", str(value)])


def test_a_model_reads_back_as_saved_even_from_strided_arrays(tmp_path):
    strided = np.arange(12, dtype=np.float32).reshape(3, 4)[:, :2]
    with ModelFolder(tmp_path / "a" / "b") as folder:
        folder.save("toy", {"size": 2}, {"w": strided}, words=["好"], tokenizer=None)
    saved = read_model(tmp_path / "a" / "b")
    assert (saved.kind, saved.settings) == ("toy", {"size": 2})
    assert saved.documents == {"words": ["好"], "tokenizer": None}
    assert saved.arrays["w"].tolist() == [[0, 1], [4, 5], [8, 9]]


def test_a_new_model_replaces_the_old_and_spares_other_files(tmp_path):
    save(tmp_path)
    (tmp_path / "weights-mine.safetensors").write_text("mine")
    save(tmp_path, 2.0)
    save(tmp_path, 2.0)
    assert read_model(tmp_path).arrays["w"].tolist() == [2, 2]
    assert (tmp_path / "weights-mine.safetensors").read_text() == "mine"
    assert len(list(tmp_path.glob("weights-*"))) == 2


@pytest.mark.parametrize("name", ["notes.txt", "model.json"])
def test_a_folder_of_other_files_is_refused_untouched(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(ModelError, match="new or empty folder"):
        save(tmp_path)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {name: "{}"}
    with pytest.raises(ModelError, match="Cannot write"):
        save(tmp_path / name)


@pytest.mark.parametrize("survived", range(3))
def test_a_kill_at_any_write_leaves_the_old_model(tmp_path, monkeypatch, survived):
    save(tmp_path)
    replace, lives = Path.replace, iter(range(survived))

    def dying(*paths):
        next(lives)
        replace(*paths)

    monkeypatch.setattr(Path, "replace", dying)
    with pytest.raises(StopIteration):
        save(tmp_path, 2.0)
    saved = read_model(tmp_path)
    assert (saved.arrays["w"][0], saved.documents["words"][1]) == (1, "1.0")


def test_a_folder_in_training_is_neither_shared_nor_loaded(tmp_path):
    with ModelFolder(tmp_path):
        with pytest.raises(ModelError, match="Another process"):
            save(tmp_path)
        with pytest.raises(ModelError, match="has not finished"):
            trainers.load(tmp_path)


def test_damage_is_found(tmp_path):
    save(tmp_path)
    (weights,) = tmp_path.glob("weights-*")
    weights.write_bytes(weights.read_bytes()[:-1] + b"\0")
    with pytest.raises(ModelError, match="damaged"):
        read_model(tmp_path)


def test_what_cannot_be_loaded_says_why(tmp_path):
    with pytest.raises(ModelError, match="is not a model"):
        trainers.load(tmp_path / "nothing")
    save(tmp_path, kind="oracle")
    with pytest.raises(ModelError, match="'oracle' model"):
        trainers.load(tmp_path)
    manifest = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(manifest | {"version": 99}))
    with pytest.raises(ModelError, match="format 99"):
        trainers.load(tmp_path)


def test_a_replaced_model_takes_its_reports_along(tmp_path):
    with ModelFolder(tmp_path) as folder:
        folder.report("loss.svg", "ours")
        folder.save("toy", {}, {"w": np.zeros(1)})
    assert (tmp_path / "loss.svg").exists()
    save(tmp_path)
    assert not (tmp_path / "loss.svg").exists()
    (tmp_path / "loss.svg").write_text("mine")
    save(tmp_path, 2.0)
    assert (tmp_path / "loss.svg").read_text() == "mine"


def test_reports_are_always_those_of_the_model_in_the_folder(tmp_path):
    def run(text, is_killed):
        with ModelFolder(tmp_path) as folder:
            if text:
                folder.report("metrics.jsonl", text)
            if not is_killed:
                folder.save("toy", {}, {"w": np.zeros(1)})
        return {file.name: file.read_text() for file in tmp_path.glob("*.jsonl")}

    assert run("a", is_killed=True) == {"metrics.jsonl": "a"}
    assert run(None, is_killed=False) == {}
    assert run("b", is_killed=False) == {"metrics.jsonl": "b"}
    assert run("c", is_killed=True) == {"metrics.jsonl": "b", "next-metrics.jsonl": "c"}
    assert run(None, is_killed=False) == {}


def test_a_model_of_another_kind_is_not_replaced(tmp_path):
    save(tmp_path)
    with ModelFolder(tmp_path) as folder, pytest.raises(ModelError, match="'toy' model"):
        folder.finished("generator", "run")
