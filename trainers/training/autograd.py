"""The learner for models that train by autograd."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from pipeline import check_choice
from trainers.batches.dataset import Batch, BatchDataset
from trainers.batches.prefetch import batches_on
from trainers.saved import Arrays
from trainers.training.checkpoint import prefixed, section
from trainers.training.checks import check_not_negative, check_positive
from trainers.training.hardware import PRECISIONS, choose_precision, current, seeded
from trainers.training.learner import Learner, Rate, Report, TrainingError
from trainers.training.ranks import Ranks
from trainers.training.replicas import replicate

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
        check_choice("precision", self.precision, PRECISIONS)
        check_positive(learning_rate=self.learning_rate, embedding_boost=self.embedding_boost)
        check_not_negative(weight_decay=self.weight_decay, clip=self.clip, seed=self.seed)


class TorchLearner(Learner, Generic[B]):
    """A subclass gives `loss`, and `held_out_loss` if it can validate.

    What it keeps in `carried` from one step to the next, a row for each lane, goes into
    checkpoints. A step's loss is the sum over all ranks' examples, divided by their number or,
    if it is set, by `usual_count`.
    """

    usual_count: int | None = None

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
        self._precision = choose_precision(settings.precision, device)
        # On a GPU, cuDNN may run recurrent layers in float16 even when bfloat16 is asked for.
        is_mixed_on_gpu = device.type == "cuda" and self._precision != torch.float32
        is_scaled = is_mixed_on_gpu or self._precision == torch.float16
        self._scaler = torch.amp.GradScaler(device.type, enabled=is_scaled)

    @abstractmethod
    def loss(self, batch: B) -> tuple[Tensor, int]:
        """The mean loss of this rank's slice, which is never empty, and its number of examples."""

    def held_out_loss(self) -> float | None:
        """Rank 0's answer counts. To split the work, use `ranks.share` and `ranks.sum`."""
        return None

    @contextmanager
    def shared(self, ranks: Ranks) -> Iterator[None]:
        if self.batches.world_size != ranks.size:
            raise TrainingError(
                f"The batches are cut for {self.batches.world_size} ranks, but {ranks.size} would "
                "train. Make the dataset within a RunFolder, and give that folder to fit."
            )
        with current(self.device):
            self.ranks = ranks
            self._replicated = replicate(self.model, self.loss, ranks, self.device)
            try:
                yield
            finally:
                del self.ranks, self._replicated

    def train(self, epoch: int, start: int, rate: Rate) -> Iterator[Report]:
        self.model.train()
        with closing(batches_on(self.device, self.batches, epoch, start)) as batches:
            for batch in batches:
                yield self._step(batch, rate(batch.step))

    def _step(self, batch: B, rate: float) -> Report:
        key = self.settings.seed, batch.epoch, batch.step, self.ranks.rank
        with torch.enable_grad(), seeded(self.device, *key):
            with self._autocast():
                loss, count = self._replicated(batch)
            (total,) = self.ranks.sum(count)
            # The ranks' gradients are averaged, so each is weighted by its share of the examples.
            weight = self.ranks.size * count / (self.usual_count or max(total, 1))
            self._scaler.scale(loss.float() * weight).backward()
        if total:
            self._update(rate)
        return Report(1, loss.item() * count, count)

    def _update(self, rate: float) -> None:
        self._scaler.unscale_(self.optimizer)
        if self.settings.clip:
            nn.utils.clip_grad_norm_(self.model.parameters(), self.settings.clip, foreach=True)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * rate
        self._scaler.step(self.optimizer)
        self._scaler.update()
        self.optimizer.zero_grad()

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
        by_rank = self.ranks.gather([part.numpy(force=True) for part in self.carried])
        carried = {
            str(n): np.concatenate(parts) for n, parts in enumerate(zip(*by_rank, strict=True))
        }
        scaling = {name: np.array(value) for name, value in self._scaler.state_dict().items()}
        return (
            prefixed("model", self.weights())
            | prefixed("optimizer", to_arrays(moments))
            | prefixed("carried", carried)
            | prefixed("scaling", scaling)
        )

    def restore(self, state: Arrays) -> None:
        self.restore_weights(section("model", state))
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in to_tensors(section("optimizer", state)).items():
            parameter, name = key.split("/")
            moments[int(parameter)][name] = tensor
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        carried = to_tensors(section("carried", state))
        parts = (carried[str(n)] for n in range(len(carried)))
        self.carried = [part[self.batches.share(len(part))].to(self.device) for part in parts]
        if scaling := section("scaling", state):
            self._scaler.load_state_dict({name: array.item() for name, array in scaling.items()})

    def _autocast(self) -> torch.autocast:
        is_mixed = self._precision != torch.float32
        return torch.autocast(self.device.type, self._precision if is_mixed else None, is_mixed)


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
