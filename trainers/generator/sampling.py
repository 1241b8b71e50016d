"""The one sampler: greedy, temperature, top-k and top-p, in batches, with cached state."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pipeline import SettingError, inline, kernel
from trainers.batches.columns import SpecialIds
from trainers.encoders import State
from trainers.generator.predictor import Predictor
from trainers.training.checks import check_not_negative, check_positive

_LANES = 64
_PROMPT_STEPS = 256
_BLOCK = 128


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """A text ends after `max_tokens` tokens or `records` end marks. Temperature 0 is greedy.

    `top_k` keeps the likeliest tokens; `top_p` then keeps the fewest that hold this much of what
    is left. Without a `seed`, every call differs.
    """

    max_tokens: int = 200
    records: int = 1
    temperature: float = 1.0
    top_k: int | None = None
    top_p: float = 1.0
    seed: int | None = None

    def __post_init__(self) -> None:
        check_positive(max_tokens=self.max_tokens, records=self.records, top_k=self.top_k)
        check_not_negative(temperature=self.temperature, seed=self.seed)
        if not 0 < self.top_p <= 1:
            raise SettingError(f"top_p must be above 0 and at most 1, not {self.top_p}.")


@torch.inference_mode()
def sample(
    model: Predictor, prompts: Sequence[np.ndarray], special: SpecialIds, settings: Sampling
) -> list[list[int]]:
    """The ids that follow each prompt. Each has its own random stream, whatever its batch."""
    streams = np.random.default_rng(settings.seed).spawn(len(prompts))
    texts = []
    for at in range(0, len(prompts), _LANES):
        lanes = slice(at, at + _LANES)
        texts += _sample_lanes(model, prompts[lanes], streams[lanes], special, settings)
    return texts


@torch.inference_mode()
def read_prompt(model: Predictor, prompt: np.ndarray, end: int) -> tuple[Tensor, State]:
    """The features and the state of one lane, after an end mark and `prompt`."""
    state = model.start(1)
    ids = torch.tensor([[end, *prompt.tolist()]], device=state[0].device)
    for piece in ids.split(_PROMPT_STEPS, dim=1):
        features, state = model.read(piece, state)
    return features[:, -1], state


def _sample_lanes(
    model: Predictor,
    prompts: Sequence[np.ndarray],
    streams: list[np.random.Generator],
    special: SpecialIds,
    settings: Sampling,
) -> list[list[int]]:
    features, state = _read_prompts(model, prompts, special.end)
    texts: list[list[int]] = [[] for _ in prompts]
    active = np.arange(len(prompts))
    records_left = np.full(len(prompts), settings.records)
    may_not_end = np.ones(len(prompts), bool)  # Every record gets at least one token.
    for _ in range(settings.max_tokens):
        logits = model.logits(features).numpy(force=True)
        logits[:, special.unknown] = -np.inf
        logits[may_not_end, special.end] = -np.inf
        ids = choose(logits, np.array([streams[lane].random() for lane in active]), settings)
        for lane, token in zip(active.tolist(), ids.tolist(), strict=True):
            texts[lane].append(token)
        may_not_end = ids == special.end
        records_left -= may_not_end
        if not records_left.all():
            (going,) = records_left.nonzero()
            if not len(going):
                break
            active, ids = active[going], ids[going]
            records_left, may_not_end = records_left[going], may_not_end[going]
            state = [part[going] for part in state]
        features, state = model.read(torch.from_numpy(ids[:, None]).to(features.device), state)
        features = features[:, 0]
    return texts


def _read_prompts(
    model: Predictor, prompts: Sequence[np.ndarray], end: int
) -> tuple[Tensor, State]:
    distinct = {prompt.tobytes(): prompt for prompt in prompts}
    read = {key: read_prompt(model, prompt, end) for key, prompt in distinct.items()}
    features, states = zip(*(read[prompt.tobytes()] for prompt in prompts), strict=True)
    return torch.cat(features), [torch.cat(parts) for parts in zip(*states, strict=True)]


def choose(logits: np.ndarray, draws: np.ndarray, settings: Sampling) -> np.ndarray:
    """An id for each row of `logits`, which it uses up, given a uniform draw for each."""
    if settings.temperature < 1e-6 or settings.top_k == 1:
        return logits.argmax(axis=1)
    logits -= logits.max(axis=1, keepdims=True)
    if settings.temperature != 1:
        logits /= min(settings.temperature, 1e6)
    weights = np.exp(logits, out=logits)
    if settings.top_k or settings.top_p < 1:
        _keep_likeliest(weights, *_least_kept(weights, settings))
    return _invert_cumulative(weights, draws)


def _least_kept(weights: np.ndarray, settings: Sampling) -> tuple[np.ndarray, np.ndarray]:
    """In each row, the least weight that stays, and how many that are just as low may stay."""
    if settings.top_k and settings.top_k < weights.shape[1]:
        weights = np.partition(weights, -settings.top_k, axis=1)[:, -settings.top_k :]
    ranked = -np.sort(-weights, axis=1)
    last = np.full(len(ranked), ranked.shape[1] - 1)
    if settings.top_p < 1:
        last = _invert_cumulative(ranked, np.full(len(ranked), settings.top_p))
    least = np.take_along_axis(ranked, last[:, None], axis=1)
    return least[:, 0].copy(), last + 1 - (ranked > least).sum(axis=1)


@kernel
def _keep_likeliest(weights: np.ndarray, least: np.ndarray, ties: np.ndarray) -> None:
    """Of equal weights the first stay, which are the commoner words."""
    for row in range(len(weights)):
        for i in range(weights.shape[1]):
            if weights[row, i] == least[row] and ties[row]:
                ties[row] -= 1
            elif weights[row, i] <= least[row]:
                weights[row, i] = 0


@kernel(allocates=True, fastmath={"reassoc"})
def _invert_cumulative(weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The first place in each row where the running sum passes that share of the row's total.

    It skips ahead by the sums of whole blocks, which vectorise as a running sum cannot.
    """
    places = np.empty(len(weights), np.int64)
    sums = np.empty(-(-weights.shape[1] // _BLOCK))
    for lane in range(len(weights)):
        row = weights[lane]
        for block in range(len(sums)):
            part, total = row[block * _BLOCK : (block + 1) * _BLOCK], 0.0
            for at in range(len(part)):
                total += part[at]
            sums[block] = total
        block, left = _pass(sums, shares[lane] * sums.sum())
        at, _ = _pass(row[block * _BLOCK : (block + 1) * _BLOCK], left)
        places[lane] = block * _BLOCK + at
    return places


@inline
def _pass(weights: np.ndarray, left: float) -> tuple[int, float]:
    """Where `left` runs out, and what remains there. Rounding never leads to a weight of zero."""
    place, remainder = 0, left
    for at in range(len(weights)):
        if weights[at] > 0:
            place, remainder = at, left
            left -= weights[at]
            if left < 0:
                break
    return place, remainder
