"""Where a run stands and what it has measured. All of it goes into a checkpoint."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from trainers.training.learner import Report


class Epoch(NamedTuple):
    """One epoch's mean losses, and the seconds from the start of training to its end."""

    epoch: int
    loss: float
    valid_loss: float | None
    seconds: float


@dataclass
class Record:
    """`rows` are the lines of the metrics file. A row covers the steps since the one before."""

    epoch: int = 0
    step: int = 0
    seconds: float = 0.0
    first_loss: float | None = None
    recent_loss: float = 0.0
    row_loss: float = 0.0
    row_count: int = 0
    epoch_loss: float = 0.0
    epoch_count: int = 0
    rows: list[dict[str, Any]] = field(default_factory=list)

    def add(self, report: Report) -> None:
        self.step += report.steps
        if not report.count:
            return
        loss, count = float(report.loss), int(report.count)
        if self.first_loss is None:
            self.first_loss = self.recent_loss = loss / count
        self.recent_loss += 0.1 * (loss / count - self.recent_loss)
        self.row_loss += loss
        self.row_count += count
        self.epoch_loss += loss
        self.epoch_count += count

    def end_row(self, epochs: float, rate: float) -> None:
        loss = self.row_loss / self.row_count if self.row_count else self.recent_loss
        self.rows.append({"epoch": epochs, "seconds": self.seconds, "rate": rate, "loss": loss})
        self.row_loss, self.row_count = 0.0, 0

    def end_epoch(self, valid_loss: float | None) -> None:
        """Add the epoch's figures to the last row."""
        mean = self.epoch_loss / max(self.epoch_count, 1)
        self.rows[-1].update(epoch_loss=mean, valid_loss=valid_loss)
        self.epoch, self.step, self.epoch_loss, self.epoch_count = self.epoch + 1, 0, 0.0, 0

    def history(self) -> list[Epoch]:
        ends = (row for row in self.rows if "epoch_loss" in row)
        return [
            Epoch(number, row["epoch_loss"], row["valid_loss"], row["seconds"])
            for number, row in enumerate(ends, 1)
        ]

    def epochs_without_gain(self) -> int:
        losses = [e.valid_loss for e in self.history() if e.valid_loss is not None]
        return len(losses) - 1 - losses.index(min(losses)) if losses else 0

    def best_epoch(self) -> int | None:
        """The epoch with the lowest validation loss, from 1. Error rates tie: the last wins."""
        scored = [(e.valid_loss, -e.epoch) for e in self.history() if e.valid_loss is not None]
        return -min(scored)[1] if scored else None
