"""The training loss: a softmax over a batch's targets and a sample of the other words."""

from typing import Any, NamedTuple

import torch
from torch import Tensor


class Candidates(NamedTuple):
    ids: Tensor
    places: Tensor  # Of each target in `ids`.
    log_inclusion: Tensor  # Each candidate's log chance of being one.


class CandidateSampler:
    """Adds about `size` words to a batch's targets, common ones more often.

    Dividing each candidate's term by its chance of being a candidate makes their sum an estimate
    of the full softmax's normaliser. With `size` at or above the vocabulary's, it is exact.
    """

    def __init__(self, counts: Tensor, size: int, targets_per_batch: int) -> None:
        self.chances = _capped_shares(counts.double() ** 0.75, size).float()
        absent = (1 - counts.double() / counts.sum()) ** targets_per_batch
        self.log_inclusion = (1 - (1 - self.chances) * absent).log().float()

    def draw(self, targets: Tensor) -> Candidates:
        chosen = torch.rand_like(self.chances) < self.chances
        chosen[targets] = True
        ids = chosen.nonzero()[:, 0]
        return Candidates(ids, torch.searchsorted(ids, targets), self.log_inclusion[ids])


def _capped_shares(weights: Tensor, total: int) -> Tensor:
    """`weights`, scaled and capped at 1 so that they sum to `total`."""
    if total >= len(weights):
        return torch.ones_like(weights)
    ordered = weights.sort(descending=True).values
    tails = ordered.flip(0).cumsum(0).flip(0)
    scales = (total - torch.arange(len(weights), device=weights.device)) / tails
    return (weights * scales.max()).clamp(max=1)


def sampled_loss(features: Tensor, weights: Tensor, bias: Tensor, candidates: Candidates) -> Tensor:
    """The mean loss, given the candidates' rows of the output layer."""
    logits = torch.addmm(bias - candidates.log_inclusion, features, weights.T)
    # A row's own target is a candidate for certain, so its correction is taken back.
    own = candidates.log_inclusion[candidates.places]
    return _CrossEntropy.apply(logits, candidates.places, own)


class _CrossEntropy(torch.autograd.Function):
    """Cross-entropy after adding `shift` to each row's target. It uses up `logits`.

    The softmax is itself the gradient, so one pass in the logits' own precision does what takes
    torch's loss four in float32.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Tensor, shift: Tensor) -> Tensor:
        own = torch.arange(len(targets), device=targets.device), targets
        logits[own] += shift.to(logits.dtype)
        gradient = logits.softmax(dim=1)
        likelihoods = gradient[own].float()
        gradient[own] = (likelihoods - 1).to(gradient.dtype)
        ctx.gradient = gradient
        return -likelihoods.clamp(min=torch.finfo().tiny).log().mean()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        return ctx.gradient.mul_(upstream / len(ctx.gradient)), None, None
