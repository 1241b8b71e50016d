"""Two gloo ranks against one process. One launch of on_ranks.py serves all of these tests."""

import json
import pickle
import random
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import trainers
from pipeline import Segment, from_records
from trainers.saved import CHECKPOINT

SCRIPT = Path(__file__).with_name("on_ranks.py")
script = SimpleNamespace(**runpy.run_path(str(SCRIPT)))


def write_corpora(root):
    """21 records leave a last batch of one. Lengths differ, and some records have no label."""
    draw = random.Random(0)

    def sentence(longest):
        common = draw.choices(["ann", "bob", "sees", "likes", "the"], k=draw.randint(1, longest))
        return [*common, f"rare{draw.randrange(40)}"]

    def labelled(words):
        return {"text": " ".join(words), "label": draw.choice(["a", "b", "b", None])}

    def tagged(words):
        return {"text": " ".join(words), "tokens": words, "tags": [word[0] for word in words]}

    def paired(words):
        return {"text": " ".join(words), "target": " ".join(reversed(words)).upper()}

    for name, record, count, longest in [
        ("text", labelled, 21, 20),
        ("text-valid", labelled, 200, 90),  # Three runs of text, for two ranks.
        ("pairs", paired, 21, 6),
        ("pairs-valid", paired, 5, 6),
        ("tagged", tagged, 21, 9),
        ("tagged-valid", tagged, 11, 9),
    ]:
        records = [record(sentence(longest)) for _ in range(count)]
        (from_records(records) | Segment("whitespace")).write(root / name)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    write_corpora(root := tmp_path_factory.mktemp("ranks"))
    alone = {job: script.outcome(script.train(root, job, None)) for job in script.JOBS}
    script.train_until_killed(root, "begun by one", checkpoints=3)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    done = subprocess.run([*torchrun, *loopback, SCRIPT, root], capture_output=True, timeout=150)
    assert done.returncode == 0, done.stderr.decode()
    ranks = [pickle.loads((root / f"rank{rank}.pickle").read_bytes()) for rank in (0, 1)]
    return SimpleNamespace(root=root, alone=alone, ranks=ranks)


def assert_close(found, expected, tolerance=1e-5):
    assert found["weights"].keys() == expected["weights"].keys()
    for name, weights in expected["weights"].items():
        np.testing.assert_allclose(found["weights"][name], weights, 0, tolerance, err_msg=name)
    losses = ([epoch[:3] for epoch in each["history"]] for each in (found, expected))
    np.testing.assert_allclose(*losses, rtol=tolerance)


@pytest.mark.parametrize("job", script.JOBS)
def test_weights_and_losses_are_those_of_one_process(run, job):
    first, second = (seen[job] for seen in run.ranks)
    assert_close(first, run.alone[job])
    assert_close(second, first, tolerance=0)
    assert_close(script.outcome(trainers.load(run.root / "two" / job)), first, tolerance=0)


def test_the_ranks_share_validation_and_count_each_record_once(run):
    model = trainers.load(run.root / "two" / "generator")
    whole = model.evaluate(run.root / "text-valid")
    assert min(epoch.valid_loss for epoch in model.history) == pytest.approx(
        np.log(whole["perplexity"])
    )
    scored = [seen["scored"] for seen in run.ranks]
    assert sum(scored) == whole["tokens"] and 0 < scored[1] < scored[0]


def test_every_rank_gets_the_vectors_that_rank_0_trained(run):
    np.testing.assert_array_equal(*(seen["word2vec"] for seen in run.ranks))


def test_a_run_resumes_at_another_world_size_and_is_not_repeated(run):
    whole = script.train_counting_steps(run.root, None)
    assert (run.root / "begun by two" / CHECKPOINT).exists()
    by_one = script.train_counting_steps(run.root, "begun by two")
    for resumed in (by_one, *(seen["resumed"] for seen in run.ranks)):
        assert resumed["steps"] == whole["steps"] - 3
        assert_close(resumed, whole)
    for seen in run.ranks:
        assert seen["again"]["steps"] == 0
        assert_close(seen["again"], whole)


def test_a_time_budget_follows_one_clock(run):
    first, second = (seen["timed"] for seen in run.ranks)
    assert first["history"] == second["history"]
    assert len(first["history"]) < 1000
    assert_close(second, first, tolerance=0)


def test_a_failure_reaches_the_other_rank_and_later_runs_work(run):
    first, second = run.ranks
    assert str(second["killed"]) == "Rank 0 failed: Killed."
    assert str(second["foreign folder"]) == f"Rank 0 failed: {first['foreign folder']}"
    assert isinstance(second["failed backward"], ZeroDivisionError)
    assert str(first["failed backward"]) == f"Rank 1 failed: {second['failed backward']}"
    for seen in run.ranks:
        assert "The ranks differ" in str(seen["other settings"])
        assert not seen["left a group"]
        assert_close(seen["own group"], run.alone["generator"])


def test_only_rank_0_prints(run):
    (result, notes), silence = (seen["printed"] for seen in run.ranks)
    assert json.loads(result)["epochs"] == 1
    assert "Epoch 1" in notes
    assert silence == ("", "")
