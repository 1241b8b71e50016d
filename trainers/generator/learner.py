"""One training step of a neural language model."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from trainers.batches.columns import IGNORE
from trainers.batches.order import derive_key
from trainers.batches.windows import WindowBatch, WindowDataset
from trainers.generator.network import Network
from trainers.generator.softmax import CandidateSampler
from trainers.training import Ranks
from trainers.training.autograd import Optimization, TorchLearner

_HIDDEN_SHARE = 0.25


class GeneratorLearner(TorchLearner[WindowBatch]):
    """Truncated backpropagation, with the state carried along each lane.

    Words seen only once are sometimes shown as unknown. Otherwise a model with a full vocabulary
    would learn that new words never come.
    """

    def __init__(
        self,
        network: Network,
        batches: WindowDataset,
        settings: Optimization,
        device: torch.device,
        sampler: CandidateSampler,
        validation: Callable[[Ranks], float | None],
    ) -> None:
        super().__init__(network, batches, settings, device)
        self.network, self.sampler, self.validation = network, sampler, validation
        self.carried = network.start(batches.lanes.stop - batches.lanes.start)
        self._rare = np.flatnonzero(batches.vocabulary.counts == 1)

    def loss(self, batch: WindowBatch) -> tuple[Tensor, int]:
        shown = self._shown_ids(batch)
        scored = batch.targets != IGNORE
        targets = shown[batch.targets[scored]]
        if batch.reset.any():
            self.carried = [
                part.index_fill(0, batch.reset.nonzero()[:, 0], 0) for part in self.carried
            ]
        candidates = self.sampler.draw(targets)
        loss, state = self.network(shown[batch.inputs], self.carried, scored, candidates)
        self.carried = [part.detach().float() for part in state]
        return loss, len(targets)

    def held_out_loss(self) -> float | None:
        return self.validation(self.ranks)

    def _shown_ids(self, batch: WindowBatch) -> Tensor:
        """The id to show for each id in this step, the same on every rank."""
        special = self.batches.special
        shown = np.arange(self.batches.id_count)
        key = derive_key(self.settings.seed, "hidden", batch.epoch, batch.step)
        hidden = np.random.default_rng(key).random(len(self._rare)) < _HIDDEN_SHARE
        shown[self._rare[hidden]] = special.unknown
        shown[special.pad] = special.end
        return torch.from_numpy(shown).to(self.device)


def target_counts(batches: WindowDataset, records: int) -> Tensor:
    """How often each id is a target in an epoch, and at least once."""
    counts = torch.tensor(batches.vocabulary.counts)
    unknown = batches.target_count - records - int(counts.sum())
    unknown += int(_HIDDEN_SHARE * (counts == 1).sum())
    return torch.cat([counts, torch.tensor([unknown, records])]).clamp(min=1)
