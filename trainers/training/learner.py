"""What the loop needs from a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from pipeline import CorpusmillError
from trainers.saved import Arrays
from trainers.training.ranks import Ranks

Rate = Callable[[int], float]
"""The share of the peak learning rate to use at a step of the current epoch."""


class TrainingError(CorpusmillError):
    """Training cannot reach a usable model."""


@dataclass(frozen=True)
class Report:
    """This rank's work since the last report: `loss` is the sum over `count` examples."""

    steps: int
    loss: float
    count: int


class Learner(ABC):
    """A model with its batches and its way of updating, by autograd or by a compiled kernel."""

    steps_per_epoch: int
    ranks = Ranks()

    def shared(self, ranks: Ranks) -> AbstractContextManager[None]:
        """Within this, train together with `ranks`. All of them call each method in turn."""
        if ranks.size > 1:
            raise TrainingError("This learner trains in one process. Use RunFolder(alone=True).")
        return nullcontext()

    @abstractmethod
    def train(self, epoch: int, start: int, rate: Rate) -> Iterator[Report]:
        """Train from step `start` to the epoch's end. A checkpoint may follow any report."""

    @abstractmethod
    def state(self) -> Arrays:
        """All that training needs to go on from the last report. It need not be a copy."""

    @abstractmethod
    def restore(self, state: Arrays) -> None:
        """Go back to what `state` returned."""

    def validate(self) -> float | None:
        """The loss on held-out data, or None if there is none."""
        return None

    def weights(self) -> Arrays:
        """The part of the state to keep from the best epoch."""
        return self.state()

    def restore_weights(self, weights: Arrays) -> None:
        """Go back to what `weights` returned."""
        self.restore(weights)
