"""The peers of the generator benchmark: language modelling as it is usually written in torch."""

import statistics
import time
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear

_LANES, _STEPS, _UNITS = 20, 35, 200
_WARM_STEPS, _TIMED_STEPS = 10, 100


def epoch_seconds(text: Path) -> float:
    """An epoch at the settings of PyTorch's word-level example, from the median of some steps.

    Start-up and validation are left out, which favours this peer.
    """
    words = text.read_text().replace("\n", " <eos> ").split()
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    ids = torch.tensor([numbers[word] for word in words[: len(words) // _LANES * _LANES]])
    ids = ids.view(_LANES, -1).T.contiguous()
    embedding, head = nn.Embedding(len(numbers), _UNITS), nn.Linear(_UNITS, len(numbers))
    nn.init.uniform_(embedding.weight, -0.1, 0.1)
    head.weight = embedding.weight
    lstm, dropout = nn.LSTM(_UNITS, _UNITS, 2, dropout=0.2), nn.Dropout(0.2)
    parameters = list(nn.ModuleList([embedding, lstm, head]).parameters())
    optimizer, state, times = torch.optim.SGD(parameters, lr=20), None, []
    for at in range(0, (_WARM_STEPS + _TIMED_STEPS) * _STEPS, _STEPS):
        started = time.perf_counter()
        outputs, (hidden, cells) = lstm(dropout(embedding(ids[at : at + _STEPS])), state)
        state = hidden.detach(), cells.detach()
        targets = ids[at + 1 : at + _STEPS + 1].flatten()
        cross_entropy(head(dropout(outputs)).flatten(0, 1), targets).backward()
        nn.utils.clip_grad_norm_(parameters, 0.25)
        optimizer.step()
        optimizer.zero_grad()
        times.append(time.perf_counter() - started)
    return statistics.median(times[_WARM_STEPS:]) * len(ids) / _STEPS


@torch.no_grad()
def generate(network: Any, lanes: int, tokens: int) -> Tensor:
    """Sample from one of our one-layer LSTMs, a token at a time, with the state carried along."""
    lstm = network.encoder.layers[0]
    ids, state = [torch.zeros(lanes, 1, dtype=torch.int64)], None
    for _ in range(tokens):
        outputs, state = lstm(network.embedding(ids[-1]), state)
        logits = linear(network.projection(outputs[:, 0]), network.embedding.weight, network.bias)
        ids.append(torch.multinomial(logits.softmax(dim=1), 1))
    return torch.cat(ids[1:], dim=1)
