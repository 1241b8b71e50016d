"""A trained language model, which takes and gives raw text."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
import xxhash

from pipeline import InputError, SettingError, Tokenizer, Vocabulary, read
from trainers.generator.cache import with_cache
from trainers.generator.filter import PerplexityFilter
from trainers.generator.network import Network, Shape
from trainers.generator.ngram import KneserNey
from trainers.generator.predictor import Predictor
from trainers.generator.sampling import Sampling, read_prompt, sample
from trainers.generator.scoring import log_likelihoods, score_running_text
from trainers.generator.text import Codec
from trainers.loading import load
from trainers.saved import ModelFolder, SavedModel, pack
from trainers.training import Epoch, Ranks
from trainers.training.autograd import to_arrays, to_tensors
from trainers.training.checks import check_positive, pick
from trainers.training.hardware import seeded
from trainers.training.holdout import as_corpus

KIND = "generator"


class Generator:
    """`module` is the torch module; its ids are `vocabulary`'s, then unknown and the end mark."""

    def __init__(
        self, module: Predictor, codec: Codec, settings: dict[str, Any], history: Sequence[Epoch]
    ) -> None:
        self.module, self.codec, self.vocabulary = module.eval(), codec, codec.vocabulary
        self.settings, self.history = settings, list(history)

    def generate(self, prompt: str = "", **sampling: Any) -> str:
        """`prompt` and a continuation of it. The settings are those of `Sampling`."""
        return self.generate_batch([prompt], **sampling)[0]

    def generate_batch(self, prompts: Sequence[str], **sampling: Any) -> list[str]:
        """Continue many prompts at once, which is much faster than one by one."""
        if isinstance(prompts, str):
            raise SettingError("generate_batch takes a list of prompts. For one, use generate.")
        encoded = {prompt: self.codec.encode_prompt(prompt) for prompt in set(prompts)}
        ids = [encoded[prompt] for prompt in prompts]
        continued = sample(self.module, ids, self.codec.special, Sampling(**sampling))
        return list(map(self.codec.decode, prompts, continued))

    @torch.inference_mode()
    def next_words(self, prompt: str = "", top: int = 10) -> list[tuple[str, float]]:
        """The likeliest next tokens with their probabilities. A line break is the record's end."""
        check_positive(top=top)
        special = self.codec.special
        features, _ = read_prompt(self.module, self.codec.encode_prompt(prompt), special.end)
        chances = self.module.logits(features)[0].softmax(0).numpy(force=True)
        if "\n" in self.vocabulary:  # A break within a record is written as its end is.
            chances[special.end] += chances[inner := self.vocabulary.lookup(["\n"])[0]]
            chances[inner] = 0
        likeliest = np.argsort(-chances, kind="stable")[: top + 1].tolist()
        known = [token for token in likeliest if token != special.unknown and chances[token]][:top]
        return [(self.codec.spell(token), float(chances[token])) for token in known]

    def perplexity(self, text: str) -> float:
        return float(self.perplexities([text])[0])

    def perplexities(self, texts: Sequence[str] | pa.Array) -> np.ndarray:
        """Each text's perplexity, read on its own.

        The chance of "some unknown word" is high, and would flatter nonsense. So here it is
        shared among as many unknown words as there are known ones.
        """
        records, special = self.codec.encode(texts), self.codec.special
        unknown = np.array([np.count_nonzero(ids == special.unknown) for ids in records])
        likelihoods = log_likelihoods(self.module, records, special.end)
        losses = unknown * math.log(len(self.vocabulary)) - likelihoods
        return np.exp(losses / [len(ids) for ids in records])

    def score(self, *inputs: str | Path, **reading: Any) -> Iterator[dict[str, Any]]:
        """The place, text and perplexity of every record of these files."""
        reading.setdefault("as_is", True)
        for batch in read(*inputs, **reading).batches():
            scores = pa.array(self.perplexities(batch["text"]))
            places = batch.select(["source", "line", "text"])
            yield from places.append_column("perplexity", scores).to_pylist()

    def filter(self, max_perplexity: float) -> PerplexityFilter:
        """A pipeline stage that drops records above this perplexity."""
        check_positive(max_perplexity=max_perplexity)
        digest = xxhash.xxh3_64(pack(to_arrays(self.module.state_dict())))
        rest = self.settings, self.vocabulary.words, self.codec.tokenizer.to_json()
        digest.update(json.dumps(rest, sort_keys=True).encode())
        return PerplexityFilter(self.perplexities, max_perplexity, digest.hexdigest())

    def evaluate(self, *inputs: Any, **reading: Any) -> dict[str, Any]:
        """Perplexity on files or on one corpus, as running text with end marks counted."""
        if len(inputs) == 1 and not reading and (corpus := as_corpus(inputs[0])) is not None:
            records = self.codec.encode_corpus(corpus)
        else:
            records = self.codec.encode_stream(read(*inputs, **reading).batches())
        score = score_running_text(self.module, records, self.codec.special, Ranks())
        if not score.tokens:
            raise InputError("There is no text to evaluate on.")
        return {
            "perplexity": math.exp(score.loss),
            "bits_per_token": score.loss / math.log(2),
            "unit": self.codec.unit,
            "records": score.records,
            "tokens": score.tokens,
            "unknown_share": score.unknown / score.tokens,
        }

    def write(self, folder: ModelFolder) -> None:
        folder.save(
            KIND,
            self.settings,
            to_arrays(self.module.state_dict()),
            vocabulary=self.vocabulary.to_json(),
            tokenizer=self.codec.tokenizer.to_json(),
            history=self.history,
        )

    @classmethod
    def load(cls, path: str | Path, functions: Sequence[Any] = ()) -> Self:
        """Like `trainers.load`, but refuses any other kind of model."""
        return load(path, functions, kind=KIND)

    @classmethod
    def from_saved(cls, saved: SavedModel, functions: Sequence[Any] = ()) -> Self:
        settings, documents, weights = saved.settings, saved.documents, to_tensors(saved.arrays)
        vocabulary = Vocabulary(**documents["vocabulary"])
        tokenizer = Tokenizer.from_json(documents["tokenizer"], functions)
        codec = Codec(settings["unit"], vocabulary, tokenizer, settings.get("given_tokens", False))
        module: Predictor
        if settings["arch"] == "ngram":
            module = KneserNey(weights)
        else:
            with seeded(torch.device("cpu"), 0):  # Loading must not move the caller's generator.
                network = Network(pick(Shape, settings), codec.special.end + 1)
            module = with_cache(network, settings["cache"])
            module.load_state_dict(weights)
        return cls(module, codec, settings, [Epoch(*epoch) for epoch in documents["history"]])
