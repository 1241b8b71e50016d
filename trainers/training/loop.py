"""The loop that every model trains with."""

import json
import logging
import math
import time
from dataclasses import asdict
from typing import Any

from tqdm import tqdm

from trainers.saved import LOSS_PLOT, METRICS, Arrays, ModelFolder
from trainers.training.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from trainers.training.folder import RunFolder
from trainers.training.learner import Learner, Report, TrainingError
from trainers.training.plan import Plan
from trainers.training.plot import loss_plot
from trainers.training.ranks import Ranks
from trainers.training.record import Epoch, Record

log = logging.getLogger("trainers")

_ROWS = 100  # Of the metrics file, besides one at the end of each epoch.
_LOG_LINES = 10
_BAR: dict[str, Any] = {
    "bar_format": "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left{postfix}",
    "leave": False,
    "mininterval": 0.5,
    "smoothing": 0,  # The mean pace; the recent one makes the time left jump about.
}


def fit(
    learner: Learner, plan: Plan, folder: ModelFolder, identity: Any, progress: bool = False
) -> list[Epoch]:
    """Train `learner` and leave it with its best weights, or its last if it cannot validate.

    `identity` is JSON that names the data and the settings. If `folder` has a checkpoint of the
    same identity and plan, training resumes from there.
    """
    ranks = folder.ranks if isinstance(folder, RunFolder) else Ranks()
    with learner.shared(ranks):
        return _Run(learner, plan, folder, identity).finish(progress and not ranks.rank)


class _Run:
    """Every decision rests on `record`, which is the same on all ranks."""

    def __init__(self, learner: Learner, plan: Plan, folder: ModelFolder, identity: Any) -> None:
        self.learner, self.plan, self.folder = learner, plan, folder
        self.identity = [identity, asdict(plan) | {"checkpoint_seconds": None}]
        self.record = Record()
        self.best: Arrays = {}
        self.ranks = learner.ranks
        self.is_kept = self.ranks.first(folder.path is not None)
        if checkpoint := self.ranks.first(read_checkpoint(folder, self.identity)):
            self.record, state, self.best = checkpoint
            learner.restore(state)
            log.info("Resuming at step %d of epoch %d.", self.record.step, self.record.epoch + 1)
        self.checkpointed = self.record.seconds
        self.started = time.monotonic() - self.record.seconds

    def finish(self, progress: bool) -> list[Epoch]:
        record = self.record
        with tqdm(total=1.0, initial=self._done(), disable=not progress, **_BAR) as bar:
            while True:
                self._train_epoch(bar)
                self._end_epoch(bar)
                if self._should_stop():
                    break
        self._write_metrics()
        if self.best and record.best_epoch() != record.epoch:
            log.info("Keeping the weights of epoch %d, the best.", record.best_epoch())
            self.learner.restore_weights(self.best)
        return record.history()

    def _train_epoch(self, bar: tqdm) -> None:
        record = self.record
        bar.set_description_str(f"epoch {record.epoch + 1}/{self.plan.epochs}", refresh=False)
        for report in self.learner.train(record.epoch, record.step, self._rate):
            loss, count, record.seconds = self.ranks.sum(report.loss, report.count, self._clock())
            record.add(Report(report.steps, loss, int(count)))
            self._check_loss(record.recent_loss)
            done = self._done()
            bar.set_postfix_str(f"loss {record.recent_loss:.3f}", refresh=False)
            bar.update(max(0.0, min(done, 1 - 1e-9) - bar.n))
            if done == 1:
                return
            is_row_due = done * _ROWS >= len(record.rows) - record.epoch + 1
            if is_row_due and record.step < self.learner.steps_per_epoch:
                record.end_row(self._epochs(record.step), self.plan.rate(done))
            if self.is_kept and record.seconds - self.checkpointed >= self.plan.checkpoint_seconds:
                self._checkpoint()

    def _end_epoch(self, bar: tqdm) -> None:
        record = self.record
        valid_loss, record.seconds = self.ranks.first((self.learner.validate(), self._clock()))
        if valid_loss is not None and not math.isfinite(valid_loss):
            self._check_loss(valid_loss)
        record.end_row(self._epochs(record.step), self.plan.rate(self._done()))
        record.end_epoch(valid_loss)
        if record.best_epoch() == record.epoch:
            self.best = {name: array.copy() for name, array in self.learner.weights().items()}
        if record.epoch % math.ceil(self.plan.epochs / _LOG_LINES) == 0:
            number, loss, _, seconds = record.history()[-1]
            validation = "" if valid_loss is None else f", validation {valid_loss:.4f}"
            bar.clear()
            log.info("Epoch %d: loss %.4f%s, %.1f s", number, loss, validation, seconds)
            self._write_metrics()

    def _should_stop(self) -> bool:
        record, patience = self.record, self.plan.patience
        if self._done() == 1:
            if record.rows[-1]["epoch"] < self.plan.epochs:
                log.info("Stopping: the time budget is spent.")
            return True
        if patience and (idle := record.epochs_without_gain()) >= patience:
            log.info("Stopping: validation has not improved since epoch %d.", record.epoch - idle)
            return True
        return False

    def _check_loss(self, loss: float) -> None:
        first = self.record.first_loss or 0.0
        if not math.isfinite(loss) or loss > max(3 * first, first + 3):
            raise TrainingError(
                f"Training diverged in epoch {self.record.epoch + 1}: the loss went from "
                f"{first:.3g} to {loss:.3g}. Try a lower learning rate."
            )

    def _checkpoint(self) -> None:
        checkpoint = Checkpoint(self.record, self.learner.state(), self.best)
        if not self.ranks.rank:
            write_checkpoint(self.folder, self.identity, checkpoint)
            self._write_metrics()
        self.checkpointed = self.ranks.first(self._clock())

    def _clock(self) -> float:
        """The seconds of training on rank 0. The other ranks' clocks do not count."""
        return 0.0 if self.ranks.rank else time.monotonic() - self.started

    def _write_metrics(self) -> None:
        if rows := self.record.rows:
            self.folder.report(METRICS, "".join(f"{json.dumps(row)}\n" for row in rows))
            self.folder.report(LOSS_PLOT, loss_plot(rows))

    def _epochs(self, step: float) -> float:
        return self.record.epoch + step / max(self.learner.steps_per_epoch, 1)

    def _done(self) -> float:
        return self.plan.share_done(self._epochs(self.record.step), self.record.seconds)

    def _rate(self, step: int) -> float:
        # The middle of the step, so that neither the first nor the last is wasted at rate zero.
        return self.plan.rate(self.plan.share_done(self._epochs(step + 0.5), self.record.seconds))
