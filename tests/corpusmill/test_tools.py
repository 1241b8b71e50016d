import json

import pytest
from scipy import sparse


@pytest.fixture(scope="module")
def corpus(cli, samples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools") / "corpus"
    cli("build", "--recipe", samples / "recipe.toml", "--out", folder)
    return folder


def test_report(cli, corpus, tmp_path):
    cli("inspect", corpus, "--html", tmp_path / "report.html")
    assert "本报记者综合报道" in (tmp_path / "report.html").read_text("utf-8")


def test_features_and_keywords(cli, corpus, tmp_path):
    cli("features", corpus, "--out", tmp_path / "x.npz", "--ngrams", 2, "--max-size", 50)
    assert sparse.load_npz(tmp_path / "x.npz").shape == (210, 50)
    rows = [json.loads(line) for line in cli("keywords", corpus, "--top", 2).stdout.splitlines()]
    assert (len(rows), rows[0]["line"], len(rows[0]["keywords"])) == (210, 1, 2)


def test_lookup(cli, corpus):
    assert json.loads(cli("lookup", corpus, "图书管", "--json").stdout)[0]["word"] == "图书馆"
    assert "No token is close" in cli("lookup", corpus, "xxxxxxxxxx").stdout


def test_a_segmenter_is_evaluated_by_its_name(cli, save):
    gold = save("gold.txt", "去 青禾小馆 吃饭")
    assert json.loads(cli("evaluate", "jieba", gold, "--json").stdout)["f1"] < 1
    words = save("words.txt", "青禾小馆 900")
    assert (
        json.loads(cli("evaluate", "jieba", gold, "--user-dict", words, "--json").stdout)["f1"] == 1
    )
