"""A causal model from Hugging Face as a `Generator`."""

import math
from collections.abc import Sequence
from inspect import signature
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from pipeline import InputError, SettingError
from trainers.batches.columns import SpecialIds
from trainers.generator.filter import PerplexityFilter
from trainers.generator.model import Generator
from trainers.generator.sampling import Sampling, read_prompt, sample
from trainers.pretrained.causal import Causal
from trainers.pretrained.files import ModelFiles, make_model
from trainers.saved import ModelError
from trainers.supervised.inputs import record_batches
from trainers.supervised.tokens import as_texts
from trainers.training.checks import check_positive

_ATTENTION = {"full_attention", "sliding_attention"}


class PieceGenerator(Generator):
    """It reads texts as they are, in its own word pieces. `module.model` is transformers' own."""

    module: Causal

    def __init__(self, files: ModelFiles) -> None:
        tokenizer, config = files.tokenizer, files.config
        model = make_model("MODEL_FOR_CAUSAL_LM_MAPPING", config, files.weights(), files.name)
        layers = set(getattr(config, "layer_types", None) or ())
        if layers - _ATTENTION or "cache" not in signature(model.forward).parameters:
            raise ModelError(f"{files.name} has recurrent layers. Choose a model like GPT-2.")
        if (end := tokenizer.eos_token_id) is None:
            raise ModelError(f"The tokenizer of {files.name} has no end mark.")
        self._files, self._pieces = files, files.pieces(model, end)
        self._start = [end if tokenizer.bos_token_id is None else tokenizer.bos_token_id]
        size = min(len(tokenizer), model.get_input_embeddings().num_embeddings)
        self._special = SpecialIds(unknown=size, end=end, pad=end)
        self.module = Causal(model, files.max_length(model), size).eval()
        self.settings, self.history = {"arch": "pretrained", "pretrained": files.label}, []

    def generate_batch(self, prompts: Sequence[str], **sampling: Any) -> list[str]:
        if isinstance(prompts, str):
            raise SettingError("generate_batch takes a list of prompts. For one, use generate.")
        encoded, settings = self._prompts(prompts), Sampling(**sampling)
        texts = as_texts(prompts).to_pylist()
        # Only prompts of one length can share a cache.
        order = sorted(range(len(texts)), key=lambda number: len(encoded[number]))
        for _, equal in groupby(order, key=lambda number: len(encoded[number])):
            numbers = list(equal)
            continued = sample(self.module, [encoded[n] for n in numbers], self._special, settings)
            for number, ids in zip(numbers, continued, strict=True):
                texts[number] += self._spell(encoded[number].tolist(), ids).removesuffix("\n")
        return texts

    def next_words(self, prompt: str = "", top: int = 10) -> list[tuple[str, float]]:
        """The likeliest next pieces, each with its space if it starts a word."""
        check_positive(top=top)
        (ids,) = self._prompts([prompt])
        features, _ = read_prompt(self.module, ids, self._special.end)
        chances = features[0].softmax(0)[: self.module.pieces]
        values, pieces = (each.tolist() for each in torch.topk(chances, min(top, len(chances))))
        return [(self._spell(ids.tolist(), [p]), v) for p, v in zip(pieces, values, strict=True)]

    def perplexities(self, texts: Sequence[str] | pa.Array) -> np.ndarray:
        """Each text's perplexity per piece, read on its own after the start mark."""
        losses, sizes = self._losses(texts)
        return np.exp(losses / sizes)

    def filter(self, max_perplexity: float) -> PerplexityFilter:
        check_positive(max_perplexity=max_perplexity)
        return PerplexityFilter(self.perplexities, max_perplexity, self._files.identity)

    def evaluate(self, *inputs: Any, **reading: Any) -> dict[str, Any]:
        """Perplexity per piece over all records of files or corpora, each read on its own."""
        loss, records, tokens = 0.0, 0, 0
        for batch, _ in record_batches(inputs, reading):
            losses, sizes = self._losses([text for text in batch["text"].to_pylist() if text])
            loss, records, tokens = loss + losses.sum(), records + len(sizes), tokens + sizes.sum()
        if not tokens:
            raise InputError("There is no text to evaluate on.")
        return {
            "perplexity": math.exp(loss / tokens),
            "bits_per_token": float(loss / tokens) / math.log(2),
            "unit": "piece",
            "records": records,
            "tokens": int(tokens),
        }

    def _losses(self, texts: Any) -> tuple[np.ndarray, np.ndarray]:
        """An empty text counts as its end mark."""
        encoded = self._pieces.of_texts(as_texts(texts).to_pylist())
        marked = [self._start + (ids or [self._special.end]) for ids in encoded]
        return -self.module.log_likelihoods(marked), np.array([len(ids) - 1 for ids in marked], int)

    def _prompts(self, prompts: Sequence[str]) -> list[np.ndarray]:
        before, _ = self._pieces.marks
        encoded = self._pieces.of_texts(as_texts(prompts).to_pylist())
        return [np.array(before + ids or self._start) for ids in encoded]

    def _spell(self, prompt: list[int], ids: list[int]) -> str:
        """What `ids` add to the prompt. The space before a word may show only in its company."""
        decode, records = self._pieces.tokenizer.decode, [list(prompt)]
        for piece in ids:
            if piece == self._special.end:
                records.append([])
            else:
                records[-1].append(piece)
        return "\n".join(map(decode, records))[len(decode(prompt)) :]
