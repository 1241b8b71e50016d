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


def test_training_on_a_cpu_does_not_load_torch(corpus):
    script = (
        f"import sys, trainers; trainers.train_word2vec({str(corpus.path)!r}, epochs=1); "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
