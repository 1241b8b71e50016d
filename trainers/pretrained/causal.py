"""A causal model from Hugging Face, as the sampler and the scorer of texts need it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, pad
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache

from trainers.batches.columns import IGNORE
from trainers.encoders import State
from trainers.generator.predictor import Predictor

_PIECES_AT_ONCE = 512  # Each has a score for every piece in the vocabulary.


class Causal(Predictor):
    """The state is the ids in view, then each layer's keys and values. Features are logits.

    When the `context` is full, its later half is read afresh.
    """

    def __init__(self, model: Any, context: int, pieces: int) -> None:
        super().__init__()
        self.model, self.context, self.pieces = model, context, pieces

    def start(self, lanes: int) -> State:
        return [torch.empty((lanes, 0), dtype=torch.long, device=self.model.device)]

    def read(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        """Only the last step's features are given, as sampling needs no others."""
        seen, *kept = state
        if not kept:  # The sampler starts with an end mark; prompts bring the model's own start.
            inputs = inputs[:, 1:]
        seen = torch.cat([seen, inputs], dim=1)
        if seen.shape[1] > self.context:
            seen = inputs = seen[:, -(self.context // 2) :]
            kept = []
        cache: Any = DynamicCache(zip(kept[::2], kept[1::2], strict=True) if kept else None)
        answer = self.model(inputs, cache=cache, use_cache=True, logits_to_keep=1)
        kept = [part for layer in cache.layers for part in (layer.keys, layer.values)]
        return answer.logits[:, -1:], [seen, *kept]

    def logits(self, features: Tensor) -> Tensor:
        """The id after the last piece is the sampler's unknown word."""
        return pad(features[:, : self.pieces], (0, 1), value=-torch.inf)

    def log_probabilities(self, features: Tensor, targets: Tensor) -> Tensor:
        return -cross_entropy(features, targets, reduction="none")

    @torch.inference_mode()
    def log_likelihoods(self, texts: Sequence[list[int]]) -> np.ndarray:
        """Of each text's ids after the first. Windows overlap by half of the context."""
        stride, windows = self.context // 2, []
        for number, ids in enumerate(texts):
            for start in range(0, max(len(ids) - 1 - self.context + stride, 1), stride):
                known = self.context - stride if start else 0
                window = ids[start : start + self.context + 1]
                windows.append((number, window[:-1], [IGNORE] * known + window[known + 1 :]))
        windows.sort(key=lambda window: len(window[1]))
        totals = np.zeros(len(texts))
        while windows:
            count = max(1, _PIECES_AT_ONCE // len(windows[-1][1]))
            numbers, inputs, targets = zip(*windows[-count:], strict=True)
            del windows[-count:]
            wanted = self._padded(targets, IGNORE)
            # Padding comes last, where no piece looks.
            logits = self.model(self._padded(inputs, 0), use_cache=False).logits
            scores = self.log_probabilities(logits.flatten(0, 1), wanted.flatten())
            np.add.at(totals, list(numbers), scores.view_as(wanted).sum(dim=1).numpy(force=True))
        return totals

    def _padded(self, rows: Sequence[list[int]], filler: int) -> Tensor:
        tensors = [torch.tensor(row, device=self.model.device) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=filler)
