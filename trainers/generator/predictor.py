"""What scoring and sampling need from a language model, neural or counted."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from trainers.encoders import State


class Predictor(nn.Module, ABC):
    """Predicts the next id: one of a vocabulary's words, `unknown` or `end`."""

    @abstractmethod
    def start(self, lanes: int) -> State:
        """The state before any input."""

    @abstractmethod
    def read(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        """Features after each of `inputs`, which are lanes by steps, and the state at the end."""

    @abstractmethod
    def logits(self, features: Tensor) -> Tensor:
        """For each row of features, every id's log probability up to a constant."""

    @abstractmethod
    def log_probabilities(self, features: Tensor, targets: Tensor) -> Tensor:
        """For each row of features, its target's log probability among all ids."""
