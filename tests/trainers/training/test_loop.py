import json
import math
import time
from xml.etree import ElementTree

import numpy as np
import pytest

from pipeline import SettingError
from trainers.saved import CHECKPOINT, ModelFolder
from trainers.training import Learner, Plan, Report, TrainingError, fit
from trainers.training.record import Record


class Killed(Exception):
    pass


class Scripted(Learner):
    """Its one weight depends on every step it took and on the rate of each."""

    steps_per_epoch = 4

    def __init__(self, valid=None, losses=None, lives=math.inf):
        self.weight, self.valid, self.losses, self.lives = np.zeros(1), valid, losses, lives
        self.rates, self.at_validation = [], []

    def train(self, epoch, start, rate):
        self.epoch = epoch
        for step in range(start, self.steps_per_epoch):
            if len(self.rates) == self.lives:
                raise Killed
            self.rates.append(rate(step))
            self.weight *= 0.9
            self.weight += rate(step) * (1 + epoch + step)
            number = epoch * self.steps_per_epoch + step
            yield Report(1, 2 * (self.losses[number] if self.losses else 1 / (1 + number)), 2)

    def validate(self):
        self.at_validation.append(self.weight[0])
        return self.valid and self.valid[self.epoch]

    def state(self):
        return {"weight": self.weight}

    def restore(self, state):
        self.weight = state["weight"]


def run(learner, path=None, identity="data", **plan):
    with ModelFolder(path) as folder:
        return fit(learner, Plan(checkpoint_seconds=0, **plan), folder, identity)


@pytest.mark.parametrize("lives", range(1, 12))
def test_a_run_killed_at_any_step_ends_as_an_undisturbed_one(tmp_path, lives):
    valid = [3.0, 1.0, 2.0]
    expected = run(whole := Scripted(valid), epochs=3)
    with pytest.raises(Killed):
        run(Scripted(valid, lives=lives), tmp_path, epochs=3)
    history = run(resumed := Scripted(valid), tmp_path, epochs=3)
    assert resumed.rates == whole.rates[lives:]
    assert resumed.weight == whole.weight
    assert [epoch[:3] for epoch in history] == [epoch[:3] for epoch in expected]


@pytest.mark.parametrize("change", [{"identity": "other"}, {"schedule": "cosine"}, {}])
def test_a_stale_or_damaged_checkpoint_is_not_resumed(tmp_path, change):
    with pytest.raises(Killed):
        run(Scripted(lives=3), tmp_path, epochs=2)
    if not change:
        (tmp_path / CHECKPOINT).write_bytes((tmp_path / CHECKPOINT).read_bytes()[:-3])
    run(again := Scripted(), tmp_path, epochs=2, **change)
    assert len(again.rates) == 8


def test_patience_stops_early_and_the_best_weights_stay():
    learner = Scripted(valid=[3.0, 2.0, 2.5, 2.1, 1.0])
    assert len(run(learner, epochs=5, patience=2)) == 4
    assert learner.weight[0] == learner.at_validation[1] != learner.at_validation[3]


@pytest.mark.parametrize(
    ("plan", "rates"),
    [
        ({"schedule": "linear"}, [0.875, 0.625, 0.375, 0.125]),
        ({"schedule": "cosine"}, [0.962, 0.691, 0.309, 0.038]),
        ({"schedule": "constant", "warmup": 0.5}, [0.25, 0.75, 1, 1]),
    ],
)
def test_schedules(plan, rates):
    run(learner := Scripted(), epochs=1, **plan)
    assert learner.rates == pytest.approx(rates, abs=1e-3)


def test_a_time_budget_ends_training_with_the_rate_decayed(monkeypatch):
    learner = Scripted(valid=[3.0, 2.0, 1.0])
    monkeypatch.setattr(time, "monotonic", lambda: 6.0 * len(learner.rates))
    history = run(learner, epochs=1000, max_minutes=1)
    assert learner.rates == pytest.approx(np.linspace(1, 0.1, 10), abs=1e-3)
    assert history[-1].valid_loss == 1


@pytest.mark.parametrize("loss", [math.nan, math.inf, 500.0])
def test_a_diverging_loss_stops_with_a_message(loss):
    with pytest.raises(TrainingError, match="lower learning rate"):
        run(Scripted(losses=[5.0, 4.0, loss, 1.0]), epochs=1)


def test_metrics_and_plot_hold_the_losses_and_nothing_is_printed(tmp_path, capsys):
    losses = [4.0, 3.0, 2.0, 3.0, 2.0, 1.0, 1.0, 2.0]
    history = run(Scripted([2.5, 2.25], losses), tmp_path, epochs=2)
    rows = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert [row["loss"] for row in rows] == losses
    assert [epoch[:3] for epoch in history] == [(1, 3.0, 2.5), (2, 1.5, 2.25)]
    lines = ElementTree.parse(tmp_path / "loss.svg").findall("{*}polyline")
    assert [len(line.get("points").split()) for line in lines] == [8, 2]
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    "bad", [{"epochs": 0}, {"schedule": "step"}, {"warmup": 1}, {"max_minutes": math.nan}]
)
def test_a_bad_plan_names_its_setting(bad):
    with pytest.raises(SettingError, match=next(iter(bad))):
        Plan(**{"epochs": 1} | bad)


def test_of_equally_good_epochs_the_last_is_kept():
    record = Record()
    for error in (0.5, 0.1, 0.1, 0.2):
        record.end_row(record.epoch + 1, 1.0)
        record.end_epoch(error)
    assert (record.best_epoch(), record.epochs_without_gain()) == (3, 2)
