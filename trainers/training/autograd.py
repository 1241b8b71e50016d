"""The learner for models that train by autograd."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from trainers.batches.dataset import Batch, BatchDataset
from trainers.saved import Arrays
from trainers.training.checkpoint import prefixed, section
from trainers.training.checks import check_choice, check_not_negative, check_positive
from trainers.training.hardware import has_bfloat16, seeded
from trainers.training.learner import Learner, Rate, Report

B = TypeVar("B", bound=Batch)

_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adamw": partial(torch.optim.AdamW, betas=(0.9, 0.99)),
    "adam": partial(torch.optim.Adam, betas=(0.9, 0.99)),
    "sgd": torch.optim.SGD,
}


@dataclass(frozen=True, kw_only=True)
class Optimization:
    """`clip` bounds the gradient's norm, unless it is 0. Only matrices get `weight_decay`.

    Embeddings learn `embedding_boost` times as fast, as most of their rows are seldom touched.
    """

    optimizer: str = "adamw"
    learning_rate: float
    embedding_boost: float = 1.0
    weight_decay: float = 0.0
    clip: float = 0.25
    precision: str = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("optimizer", self.optimizer, _OPTIMIZERS)
        check_choice("precision", self.precision, ("auto", "float32", "bfloat16"))
        check_positive(learning_rate=self.learning_rate, embedding_boost=self.embedding_boost)
        check_not_negative(weight_decay=self.weight_decay, clip=self.clip, seed=self.seed)


class TorchLearner(Learner, Generic[B]):
    """A subclass gives `loss`, and `held_out_loss` if it can validate.

    What it keeps in `carried` from one step to the next goes into checkpoints.
    """

    def __init__(
        self,
        model: nn.Module,
        batches: BatchDataset[B],
        settings: Optimization,
        device: torch.device,
    ) -> None:
        self.model, self.batches = model.to(device), batches
        self.settings, self.device = settings, device
        self.steps_per_epoch = len(batches)
        self.carried: list[Tensor] = []
        self.optimizer = _optimizer(model, settings)
        is_auto = settings.precision == "auto"
        self._bfloat16 = has_bfloat16(device) if is_auto else settings.precision == "bfloat16"

    @abstractmethod
    def loss(self, batch: B) -> tuple[Tensor, int]:
        """The batch's mean loss, and the number of examples in it."""

    def held_out_loss(self) -> float | None:
        return None

    def train(self, epoch: int, start: int, rate: Rate) -> Iterator[Report]:
        self.model.train()
        for step in range(start, self.steps_per_epoch):
            batch = self.batches.batch(epoch, step).to(self.device)
            with torch.enable_grad(), seeded(self.device, self.settings.seed, epoch, step):
                with self._autocast():
                    loss, count = self.loss(batch)
                loss.backward()
            if self.settings.clip:
                nn.utils.clip_grad_norm_(self.model.parameters(), self.settings.clip, foreach=True)
            for group in self.optimizer.param_groups:
                group["lr"] = group["peak"] * rate(step)
            self.optimizer.step()
            self.optimizer.zero_grad()
            yield Report(1, loss.item() * count, count)

    def validate(self) -> float | None:
        self.model.eval()
        with torch.no_grad(), self._autocast():
            return self.held_out_loss()

    def weights(self) -> Arrays:
        return to_arrays(self.model.state_dict())

    def restore_weights(self, weights: Arrays) -> None:
        self.model.load_state_dict(to_tensors(weights))

    def state(self) -> Arrays:
        moments = {
            f"{parameter}/{name}": tensor
            for parameter, tensors in self.optimizer.state_dict()["state"].items()
            for name, tensor in tensors.items()
        }
        carried = {str(place): tensor for place, tensor in enumerate(self.carried)}
        return (
            prefixed("model", self.weights())
            | prefixed("optimizer", to_arrays(moments))
            | prefixed("carried", to_arrays(carried))
        )

    def restore(self, state: Arrays) -> None:
        self.restore_weights(section("model", state))
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in to_tensors(section("optimizer", state)).items():
            parameter, name = key.split("/")
            moments[int(parameter)][name] = tensor
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        carried = to_tensors(section("carried", state))
        self.carried = [carried[str(place)].to(self.device) for place in range(len(carried))]

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self._bfloat16)


def _optimizer(model: nn.Module, settings: Optimization) -> torch.optim.Optimizer:
    tables = [m.weight for m in model.modules() if isinstance(m, nn.Embedding | nn.EmbeddingBag)]
    others = [p for p in model.parameters() if not any(p is table for table in tables)]
    rate = settings.learning_rate
    groups = [
        {"params": tables, "peak": rate * settings.embedding_boost},
        {"params": [p for p in others if p.dim() > 1], "peak": rate},
        {"params": [p for p in others if p.dim() <= 1], "peak": rate, "weight_decay": 0.0},
    ]
    return _OPTIMIZERS[settings.optimizer](groups, weight_decay=settings.weight_decay, fused=True)


def to_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}


def to_tensors(arrays: Arrays) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
