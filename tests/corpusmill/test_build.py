import json
import subprocess
import sys

import pytest


def lines_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_samples_from_raw_files_to_both_models(cli, samples, tmp_path):
    corpus, vectors, generator = (tmp_path / name for name in ("corpus", "vectors", "generator"))
    assert (
        "duplicate 6" in cli("build", "--recipe", samples / "recipe.toml", "--out", corpus).stdout
    )
    summary = json.loads(cli("inspect", corpus, "--json", "--verify").stdout)
    assert (summary["read"], summary["kept"], summary["conflicts"]) == (218, 210, 1)
    assert summary["dropped"] == {"duplicate": 6, "missing_text": 1, "empty": 1}
    assert {i["encoding"] for i in summary["inputs"]} == {"gb18030", "utf-8", "cp1252"}
    records = lines_of(cli("export", corpus, "--format", "jsonl"))
    assert records[5]["tokens"][:5] == ["去年", "全市", "gdp", "增长", "6.5%"]
    assert len(lines_of(cli("export", corpus, "--dropped"))) == 8

    cli("train", "word2vec", corpus, "--out", vectors)
    cli("train", "generator", corpus, "--out", generator, "--epochs", 2)
    assert cli("similar", vectors, "市民").stdout.strip()
    assert cli("generate", generator, "--prompt", "市民", "--seed", 1).stdout.startswith("市民")
    scores = json.loads(cli("evaluate", generator, samples / "news_zh.txt", "--json").stdout)
    assert 1 < scores["perplexity"] < summary["distinct_tokens"]


def test_options_reach_the_stages(cli, save, tmp_path):
    path = save("a.csv", "pos,The 青禾小馆\npos,The 青禾小馆\n")
    options = ["--no-header", "--text", 2, "--label", 1, "--lowercase", "--keep-duplicates"]
    options += ["--no-stopwords", "--user-dict", save("words.txt", "青禾小馆 900")]
    cli("build", path, "--out", tmp_path / "c", *options)
    first, second = lines_of(cli("export", tmp_path / "c"))
    assert (second["tokens"], second["label"]) == (["the", "青禾小馆"], "pos")
    assert "terms" not in first


def test_a_nightly_job(cli, save, tmp_path):
    out = ["--out", tmp_path / "c"]
    save("raw/1.txt", "one\ntwo")
    cli("build", tmp_path / "raw", *out)
    assert "up to date" in cli("build", tmp_path / "raw", *out).stderr
    save("raw/2.txt", "two\nthree")
    assert "--append" in cli("build", tmp_path / "raw", *out, ok=False).stderr
    assert "Added 1 records" in cli("build", tmp_path / "raw", *out, "--append").stderr
    assert cli("export", tmp_path / "c", "--format", "txt").stdout == "one\ntwo\nthree\n"


def test_preview_sends_no_control_codes(cli, save):
    shown = cli("preview", save("a.txt", "\x1b[2J\x9b2J你好世界")).stdout
    assert "你好 | 世界" in shown
    assert not {"\x1b", "\x9b"} & set(shown)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["build", "missing.txt", "--out", "c"], "missing.txt does not exist"),
        (["build", "--out", "c"], "Nothing to read"),
        (["build", "a.txt", "--out", "a.txt"], "is a file"),
        (["build", "a.txt", "--out", "c", "--format", "xml"], "No format 'xml'"),
        (["build", "a.txt", "--out", "c", "--user-dict", "none.txt"], "none.txt does not exist"),
        (["build", "a.txt", "--out", "c", "--append", "--overwrite"], "either"),
        (["build", "a.txt", "--out", "c", "--text", "review"], "no field 'review'"),
        (["inspect", "c"], "no corpus at"),
        (["export", ".", "--format", "parquet"], "--out"),
    ],
)
def test_a_mistake_gives_one_message(cli, save, tmp_path, monkeypatch, arguments, message):
    save("a.txt", "some text")
    monkeypatch.chdir(tmp_path)
    result = cli(*arguments, ok=False)
    assert message in result.stderr
    assert not result.stdout
    assert not (tmp_path / "c" / "manifest.json").exists()


def test_help_loads_nothing_heavy():
    code = "import sys, corpusmill.app; print({'torch', 'numba', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
