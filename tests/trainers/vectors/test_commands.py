"""The commands, from a corpus to an export and back."""

import json
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "how", [["word2vec"], ["word2vec", "--subwords", "--ngrams", 2, 3], ["glove", "--window", 3]]
)
def test_train_query_evaluate_export_and_import(cli, corpus, save, tmp_path, how):
    def result(*arguments):
        return json.loads(cli(*arguments, "--json").stdout)

    model, file, copy = (tmp_path / name for name in ("model", "vectors.bin", "copy"))
    summary = result("train", *how, corpus.path, "--out", model, "--epochs", 20, "--workers", 1)
    assert (summary["words"], summary["dimension"], summary["epochs"]) == (24, 100, 20)

    instruments = {"violin", "violins", "cello", "flute", "piano"}
    (nearest,) = result("similar", model, "oboe", "--top", 1)
    assert nearest["word"] in instruments
    cosine = result("similarity", model, "oboe", nearest["word"])
    assert cosine == pytest.approx(nearest["similarity"], abs=1e-5)
    assert result("analogy", model, "mango", "oboe", "melon")[0]["word"] in instruments
    pairs = save("pairs.csv", "oboe,flute,9\noboe,mango,1\noboe,harp,8\n")
    expected = {"spearman": 1, "coverage": 2 / 3, "pairs": 3}
    assert result("evaluate", model, pairs) == pytest.approx(expected)

    cli("export", model, "--format", "word2vec-binary", "--out", file)
    cli("import", file, "--out", copy)
    assert cli("similar", copy, "广州").stdout == cli("similar", model, "广州").stdout
    assert "has no vector" in cli("similar", copy, "harp", ok=False).stderr


def test_similar_without_a_word_shows_common_words(cli, write_corpus, topic_lines, tmp_path):
    topics = [["tea", "coffee", "cocoa"], ["猫咪", "小狗", "兔子"]]
    corpus = write_corpus([*topic_lines(topics), *["7 , a"] * 2000])
    cli("train", "word2vec", corpus.path, "--out", tmp_path, "--workers", 1)
    found = json.loads(cli("similar", tmp_path, "--top", 2, "--json").stdout)
    groups = {word: [word, *(each["word"] for each in near)] for word, near in found.items()}
    assert len(groups) == 5
    assert all(set(group) in map(set, topics) for group in groups.values())
    lines = [f"{word}: {near}, {far}" for word, near, far in groups.values()]
    assert cli("similar", tmp_path, "--top", 2).stdout.splitlines() == lines


@pytest.mark.parametrize("kind", ["word2vec", "glove"])
def test_only_the_very_same_run_is_not_repeated(cli, write_corpus, topic_lines, tmp_path, kind):
    def trains(*options):
        log = cli("train", kind, corpus.path, "--out", tmp_path, "--epochs", 2, *options).stderr
        assert ("Epoch 2" in log) != ("up to date" in log)
        return "Epoch 2" in log

    corpus = write_corpus(topic_lines())
    assert trains("--workers", 2) and not trains("--workers", 3)
    (tmp_path / "notes.txt").write_text("mine")
    assert trains("--workers", 1) and trains("--window", 2) and not trains("--window", 2)
    write_corpus(topic_lines([["lion", "lynx"]]), corpus.path, append=True)
    assert trains("--window", 2) and cli("similar", tmp_path, "lion")
    (weights,) = tmp_path.glob("*.safetensors")
    weights.write_bytes(b"damaged")
    assert trains("--window", 2)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_bad_input_leaves_no_folder(cli, corpus, save, tmp_path):
    out = tmp_path / "model"
    cli("import", save("notes.txt", "no vectors here"), "--out", out, ok=False)
    cli("train", "word2vec", corpus.path, "--out", out, "--min-count", 9999, ok=False)
    assert not out.exists()


def test_training_on_a_cpu_does_not_load_torch(corpus):
    script = (
        f"import sys, trainers; trainers.train_word2vec({str(corpus.path)!r}, epochs=1); "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
