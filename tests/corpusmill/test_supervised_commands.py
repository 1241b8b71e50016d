import json
from pathlib import Path

import pytest

from pipeline import limits

SMALL = ("--dimension", 16, "--hidden", 16, "--epochs", 30, "--workers", 1)


def answers(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_classifier_from_a_table_to_its_answers(cli, samples, save, tmp_path):
    corpus, model, table = tmp_path / "corpus", tmp_path / "model", samples / "reviews_zh.csv"
    cli("build", table, "--label", "label", "--out", corpus)
    command = ("train", "classifier", corpus, "--out", model, "--class-weights")
    assert json.loads(cli(*command, "pos=2, neg=1", "--json").stdout)["arch"] == "bag"
    assert "up to date" in cli(*command, "pos=2,neg=1").stderr
    assert "spam=3" in cli(*command, "pos=many", ok=False).stderr

    scores = json.loads(cli("evaluate", model, table, "--json").stdout)
    assert scores["accuracy"] > 0.9 > scores["majority_baseline"]
    assert scores["training_overlap"] == scores["records"] - 1  # One review is empty.
    test = save("test.tsv", "味道很好\x1b[2J\tneg\n味道很好\tpos\n")
    options = ("--no-header", "--text", 1, "--label", 2, "--plot", tmp_path / "confusion.svg")
    report = cli("evaluate", model, test, *options).stdout
    assert "test.tsv:1  neg, taken for pos" in report
    assert "\x1b" not in report
    assert (tmp_path / "confusion.svg").exists()

    texts = save("new.jsonl", '{"text": "味道很好"}\n{"text": ""}\n{"text": null}\n' * 2)
    result = cli("predict", model, texts)
    assert [answer["line"] for answer in answers(result)] == [1, 2, 3, 4, 5, 6]
    assert answers(result)[0]["label"] == "pos"
    assert json.loads(cli("predict", model, texts, "--json").stdout) == answers(result)


def test_a_tagger_and_a_segmenter_from_one_file(cli, save, tmp_path):
    corpus, tagger, segmenter = (tmp_path / name for name in ("corpus", "tagger", "segmenter"))
    gold = save("gold.txt", "北京/ns 大学/n 很/d 美/a\n我/r 爱/v 北京/ns 大学/n\n" * 8)
    cli("build", gold, "--format", "tagged", "--keep-duplicates", "--out", corpus)
    cli("train", "segmenter", corpus, "--out", segmenter)
    assert json.loads(cli("evaluate", segmenter, gold, "--json").stdout)["f1"] == 1
    raw = save("raw.txt", "我爱北京大学\n")
    assert answers(cli("predict", segmenter, raw))[0]["tokens"] == ["我", "爱", "北京", "大学"]

    recipe = save("recipe.toml", '[[stage]]\nname = "segment"\nmethod = "segmenter"\n')
    assert "北京 | 大学" in cli("preview", raw, "--recipe", recipe).stdout

    options = ("--format", "tagged", "--keep-duplicates", "--segmenter", segmenter, "--overwrite")
    cli("build", gold, *options, "--out", corpus)
    cli("train", "tagger", corpus, "--out", tagger, *SMALL)
    assert answers(cli("predict", tagger, raw))[0]["tags"] == ["r", "v", "ns", "n"]
    assert "1.0000       16  ns" in cli("evaluate", tagger, gold, "--format", "tagged").stdout
    assert "classifier" in cli("evaluate", tagger, gold, "--errors", 3, ok=False).stderr


@pytest.mark.parametrize("name", ["classifier-bag", "classifier-gru", "tagger", "segmenter"])
def test_every_record_gets_one_answer(cli, save, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 100)
    monkeypatch.setattr(limits, "LINE_PIECE_BYTES", 20)
    model = Path(__file__).parent.parent / "released" / "0.1.0" / name
    files = [
        save("long.txt", "one\n\n" + "word " * 100 + "\nlast"),
        save("empty.csv", "text,id\n,1\n  ,2\nword,3\n"),
        save("invalid.conll", "a B-X\nb I-X\n\nc O\nd I-X\n"),
    ]
    lines = [[answer["line"] for answer in answers(cli("predict", model, file))] for file in files]
    assert lines == [[1, 3, 4], [2, 3, 4], [1, 4]]


@pytest.mark.parametrize("kind", ["classifier", "tagger"])
def test_a_corpus_of_plain_text_gets_advice(cli, save, tmp_path, kind):
    cli("build", save("a.txt", "plain text\n"), "--out", tmp_path / "corpus")
    result = cli("train", kind, tmp_path / "corpus", "--out", tmp_path / "model", ok=False)
    assert "Build it with --" in result.stderr
