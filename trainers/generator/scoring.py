"""The one evaluation: log probabilities under the full distribution, end marks included."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch

from trainers.batches.columns import IGNORE, SpecialIds
from trainers.generator.predictor import Predictor
from trainers.training import Ranks

_LANES = 32
_TOKENS_AT_ONCE = 2048
_MOST = 256  # Lanes of very short texts, or steps of very few lanes.
_RUN_TOKENS = 4096


class Score(NamedTuple):
    loss: float  # Per token, in nats.
    tokens: int
    records: int
    unknown: int


def score_running_text(
    model: Predictor, records: Iterable[np.ndarray], special: SpecialIds, ranks: Ranks
) -> Score:
    """Score records as one text, as training reads them. Each ends with its end mark.

    To fill many lanes, the text is cut into runs of whole records, each read from a fresh state.
    """
    total, tokens, ends, unknown = 0.0, 0, 0, 0
    runs = ranks.share(_runs(records))
    while group := list(islice(runs, _LANES)):
        total += log_likelihoods(model, group, special.end).sum()
        ids = np.concatenate(group)
        tokens += len(ids)
        ends += int((ids == special.end).sum())
        unknown += int((ids == special.unknown).sum())
    total, *counts = ranks.sum(float(total), tokens, ends, unknown)
    return Score(-total / max(counts[0], 1), *map(int, counts))


def log_likelihoods(model: Predictor, sequences: Sequence[np.ndarray], end: int) -> np.ndarray:
    """The log probability of each sequence, read on its own after an end mark."""
    totals = np.zeros(len(sequences))
    longest_first = np.argsort([-len(ids) for ids in sequences], kind="stable")
    while len(longest_first):
        lanes = np.clip(_TOKENS_AT_ONCE // len(sequences[longest_first[0]]), _LANES, _MOST)
        places, longest_first = np.split(longest_first, [lanes])
        totals[places] = _score_lanes(model, [sequences[place] for place in places], end)
    return totals


@torch.no_grad()
def _score_lanes(model: Predictor, longest_first: list[np.ndarray], end: int) -> np.ndarray:
    state = model.start(len(longest_first))
    device = state[0].device
    totals = torch.zeros(len(longest_first), dtype=torch.float64, device=device)
    last = torch.full((len(longest_first), 1), end, device=device)
    steps = min(_TOKENS_AT_ONCE // len(longest_first), _MOST)
    for at in range(0, len(longest_first[0]), steps):
        pieces = [ids[at : at + steps] for ids in longest_first if len(ids) > at]
        targets = torch.from_numpy(_padded(pieces)).to(device)
        real, lanes = targets != IGNORE, len(pieces)
        ids = torch.cat([last[:lanes], targets.where(real, end)], dim=1)
        features, state = model.read(ids[:, :-1], [part[:lanes] for part in state])
        scores = model.log_probabilities(features[real], targets[real])
        totals.index_add_(0, real.nonzero()[:, 0], scores.double())
        last = ids[:, -1:]
    return totals.numpy(force=True)


def _padded(longest_first: list[np.ndarray]) -> np.ndarray:
    lengths = np.array([len(ids) for ids in longest_first])
    padded = np.full((len(lengths), lengths[0]), IGNORE, np.int64)
    padded[np.arange(lengths[0]) < lengths[:, None]] = np.concatenate(longest_first)
    return padded


def _runs(records: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    run, size = [], 0
    for ids in records:
        run.append(ids)
        size += len(ids)
        if size >= _RUN_TOKENS:
            yield np.concatenate(run)
            run, size = [], 0
    if run:
        yield np.concatenate(run)
