"""Word2vec as a plain torch module, and its training by autograd, which is how a GPU trains it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.functional import embedding_bag, softplus

from pipeline import Vocabulary
from trainers.saved import Arrays
from trainers.training import Report
from trainers.training.hardware import choose_device, threads
from trainers.vectors.examples import Bags, Examples
from trainers.vectors.word2vec_learner import Word2VecLearner


class Word2Vec(nn.Module):
    """The mean of a bag of input rows tells its target words from negative samples.

    With `spelling`, each word's vector is first made as the mean of its bag of rows. The module
    shares the memory of the weights that it is given. Its gradients are sparse.
    """

    spelling: torch.Tensor | None
    spelling_edges: torch.Tensor

    def __init__(
        self, inputs: torch.Tensor, outputs: torch.Tensor, spelling: Bags | None = None
    ) -> None:
        super().__init__()
        rows = edges = None
        if spelling is not None:
            arrays = spelling.ids, np.append(spelling.offsets, len(spelling.ids))
            rows, edges = (torch.from_numpy(array).to(inputs.device).long() for array in arrays)
        self.register_buffer("spelling", rows)
        self.register_buffer("spelling_edges", edges)
        self.inputs = nn.EmbeddingBag.from_pretrained(inputs, freeze=False, mode="sum", sparse=True)
        self.outputs = nn.Embedding.from_pretrained(outputs, freeze=False, sparse=True)

    def forward(
        self,
        ids: torch.Tensor,
        offsets: torch.Tensor,
        targets: torch.Tensor,
        negatives: torch.Tensor,
        target_offsets: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """The summed loss. `negatives` has a row for each target.

        Each bag has one target, unless `target_offsets` says where each bag's targets start.
        """
        if self.spelling is None:
            total = self.inputs(ids, offsets)
        else:
            words, places = ids.unique(return_inverse=True)
            total = embedding_bag(places, self._spell(self.spelling, words), offsets, mode="sum")
        hidden = _as_mean(total, _sizes(ids, offsets))
        if target_offsets is not None:
            hidden = hidden.repeat_interleave(_sizes(targets, target_offsets), dim=0)
        words = torch.cat([targets[:, None], negatives], dim=1)
        scores = (self.outputs(words) * hidden[:, None]).sum(dim=2)
        is_noise = negatives != targets[:, None]
        return softplus(-scores[:, 0]).sum() + (softplus(scores[:, 1:]) * is_noise).sum()

    def _spell(self, spelling: torch.Tensor, words: torch.Tensor) -> torch.Tensor:
        starts = self.spelling_edges[words]
        sizes = self.spelling_edges[words + 1] - starts
        offsets = sizes.cumsum(0) - sizes
        shifts = (starts - offsets).repeat_interleave(sizes)
        rows = spelling[torch.arange(len(shifts), device=words.device) + shifts]
        return _as_mean(self.inputs(rows, offsets), sizes)


def _as_mean(total: torch.Tensor, sizes: torch.Tensor) -> torch.Tensor:
    """The mean, with the gradient of the sum: word2vec gives every row of a bag the whole error."""
    return total + (total / sizes.clamp(min=1)[:, None] - total).detach()


def _sizes(ids: torch.Tensor, offsets: torch.Tensor) -> torch.Tensor:
    return offsets.diff(append=offsets.new_tensor([len(ids)]))


class AutogradLearner(Word2VecLearner):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._device = choose_device(self.settings.device)
        self.restore(super().state())

    def state(self) -> Arrays:
        layers = self._module.named_children()
        return {name: layer.get_parameter("weight").numpy(force=True) for name, layer in layers}

    def restore(self, state: Arrays) -> None:
        inputs, outputs = (
            torch.tensor(state[k], device=self._device) for k in ("inputs", "outputs")
        )
        self._module = Word2Vec(inputs, outputs, self.spelling)

    def _batch_size(self, vocabulary: Vocabulary) -> int:
        # A batch adds up stale updates, and diverges if too many of them fall on one row.
        return 16 * min(max(len(vocabulary) // 1024, 1), 64)

    def _map(self, work: Callable[[int], Report], groups: Iterable[int]) -> Iterator[Report]:
        with threads(self._workers):
            yield from map(work, groups)

    def _step(self, examples: Examples, draws: np.ndarray, rate: float) -> float:
        (ids, offsets), (targets, target_offsets) = examples
        arrays = ids, offsets, targets, self.noise.by_target(draws), target_offsets
        loss = self._module(*(torch.from_numpy(each).to(self._device).long() for each in arrays))
        weights = list(self._module.parameters())
        for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
            weight.detach().add_(gradient, alpha=-rate)
        return loss.item()
