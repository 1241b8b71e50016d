"""How long to train, and how the learning rate moves meanwhile."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from pipeline import check_choice
from trainers.training.checks import check_not_negative, check_positive, check_share

_SCHEDULES: dict[str, Callable[[float], float]] = {
    "linear": lambda done: 1 - done,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
    "constant": lambda done: 1.0,
}


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Training ends after `epochs`, `max_minutes`, or `patience` epochs without a better
    validation loss. `warmup` is the share of it over which the rate rises from zero."""

    epochs: int
    schedule: str = "linear"
    warmup: float = 0.0
    patience: int | None = None
    max_minutes: float | None = None
    checkpoint_seconds: float = 30.0

    def __post_init__(self) -> None:
        check_positive(epochs=self.epochs, patience=self.patience, max_minutes=self.max_minutes)
        check_not_negative(checkpoint_seconds=self.checkpoint_seconds)
        check_share(warmup=self.warmup)
        check_choice("schedule", self.schedule, _SCHEDULES)

    def share_done(self, epochs: float, seconds: float) -> float:
        """The clock leads when it would run out first, so that the rate still decays in full."""
        by_clock = seconds / (60 * self.max_minutes) if self.max_minutes else 0.0
        return min(1.0, max(epochs / self.epochs, by_clock))

    def rate(self, done: float) -> float:
        """The share of the peak learning rate to use when a share `done` of training is over."""
        if done < self.warmup:
            return done / self.warmup
        return _SCHEDULES[self.schedule]((done - self.warmup) / (1 - self.warmup))
