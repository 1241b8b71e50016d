import json
import signal
import subprocess
import sys
import time

import pytest

LINES = ["我们今天去北京。", "他们明天去上海。", "We go home, slowly."]
SMALL = ["--dimension", 16, "--hidden", 32, "--workers", 1, "--learning-rate", 0.02]


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("generator")
    (folder / "text.txt").write_text("\n".join(LINES * 40), "utf-8")
    cli("build", folder / "text.txt", "--out", folder / "corpus", "--keep-duplicates")
    return folder


def training(folder, out):
    corpus = folder / "corpus"
    return ["train", "generator", corpus, "--valid", corpus, "--out", out, *SMALL, "--epochs", 12]


@pytest.fixture(scope="module")
def model(cli, folder):
    result = cli(*training(folder, folder / "model"), "--json")
    assert "validation" in result.stderr
    assert json.loads(result.stdout)["held_out_perplexity"] < 1.3
    return folder / "model"


def test_generate_and_next(cli, model):
    assert cli("generate", model, "--prompt", "他们", "--top-k", 1).stdout == LINES[1] + "\n"
    assert cli("generate", model, "--prompt", "We", "--top-p", 0.5).stdout == LINES[2] + "\n"
    many = ["generate", model, "--count", 20, "--seed", 3, "--json"]
    assert len(texts := json.loads(cli(*many).stdout)) == 20
    assert texts == json.loads(cli(*many).stdout)
    assert cli(*many[:-1]).stdout.splitlines() == texts
    assert cli("next", model, "--prompt", "We go").stdout.splitlines()[0].endswith("  home")
    (best,) = json.loads(cli("next", model, "--prompt", "We go", "--top", 1, "--json").stdout)
    assert best["word"] == "home"
    assert best["probability"] > 0.8


def test_evaluate_and_score_take_every_record_of_any_format(cli, model, save):
    table = save("test.csv", f"id,body\n1,{LINES[0]}\n2,{LINES[0]}\n3,北京去我们\n", "gbk")
    reading = [table, "--text", "body", "--encoding", "gbk"]
    result = json.loads(cli("evaluate", model, *reading, "--json").stdout)
    assert (result["records"], result["tokens"]) == (3, 16)
    first, second, third = map(json.loads, cli("score", model, *reading).stdout.splitlines())
    assert (third["line"], third["text"]) == (4, "北京去我们")
    assert first["perplexity"] == pytest.approx(second["perplexity"])
    assert first["perplexity"] < result["perplexity"] < third["perplexity"]


def test_evaluate_takes_a_corpus_as_it_takes_its_text(cli, folder, model):
    stored, raw = (cli("evaluate", model, folder / name) for name in ("corpus", "text.txt"))
    assert stored.stdout == raw.stdout


def test_mistakes_get_a_message(cli, folder, model, save):
    assert "is not a model" in cli("generate", folder / "corpus", ok=False).stderr
    assert "temperature" in cli("generate", model, "--temperature", -1, ok=False).stderr
    assert "UTF-8" in cli("generate", model, "--prompt", "\udcce\udcd2", ok=False).stderr
    assert "no text" in cli("evaluate", model, save("empty.txt", "\n"), ok=False).stderr
    assert "new or empty" in cli(*training(folder, folder / "corpus"), ok=False).stderr


def test_a_killed_process_resumes_to_the_same_file(cli, folder, model, tmp_path):
    command = [*map(str, training(folder, tmp_path))]
    with subprocess.Popen(
        [sys.executable, "-m", "corpusmill", *command, "--checkpoint-seconds", "0"],
        stderr=subprocess.DEVNULL,
    ) as process:
        while process.poll() is None and not (tmp_path / "checkpoint.safetensors").exists():
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert "has not finished" in cli("generate", tmp_path, ok=False).stderr
    assert "Resuming" in cli(*command).stderr
    resumed, whole = (next(each.glob("weights-*")) for each in (tmp_path, model))
    assert resumed.read_bytes() == whole.read_bytes()
