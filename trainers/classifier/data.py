"""The labelled records that a classifier learns from and is validated on."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
import xxhash

from pipeline import Corpus, SettingError, Vocabulary
from trainers.supervised.inputs import Source
from trainers.supervised.scores import natural_order
from trainers.training.checks import check_positive
from trainers.training.holdout import hold_out, open_corpus

log = logging.getLogger("trainers")

ClassWeights = str | Mapping[Any, float] | None

MAX_CLASSES = 10_000
_HAN = regex.compile(r"\p{Han}")


class Labelled:
    def __init__(
        self, corpus: Source, valid: Source | None, weights: ClassWeights, functions: Sequence[Any]
    ) -> None:
        corpus = _labelled(open_corpus(corpus))
        tokens = int(corpus.index.tokens.sum()) or int(corpus.vocabulary("text").counts.sum())
        self.train, self.valid = hold_out(corpus, valid, tokens)
        self.tokenizer = corpus.tokenizer(functions)
        # A class that only held-out records have is still a class.
        names = sorted(corpus.vocabulary("label").words, key=natural_order)
        if not 2 <= len(names) <= MAX_CLASSES:
            raise SettingError(
                f"A classifier needs 2 to {MAX_CLASSES:,} classes, and {corpus.path} has "
                f"{len(names):,}. Check the field that --label named."
            )
        seen = self.train.vocabulary("label")
        self.labels = Vocabulary(names, np.append(seen.counts, 0)[seen.lookup(names)])
        self.class_weights = _class_weights(weights, self.labels)
        if missing := len(self.train) - int(seen.counts.sum()):
            log.warning("Leaving out %s records that have no label.", f"{missing:,}")

    @cached_property
    def is_chinese(self) -> bool:
        """Whether Han characters are common enough to be worth reading one by one."""
        texts = next(self.train.batches(["text"]))[0]
        spread = texts.take(np.linspace(0, len(texts) - 1, 200).astype(np.int64))
        sample = "".join(pc.utf8_slice_codeunits(spread, 0, 100).to_pylist())
        return len(_HAN.findall(sample)) > len(sample) / 10

    @cached_property
    def held_out(self) -> list[tuple[pa.RecordBatch, np.ndarray]]:
        """Prepared records with a label, and the labels' ids or -1."""
        if self.valid is None:
            return []
        is_prepared = _labelled(self.valid).tokenizer().to_json() == self.tokenizer.to_json()
        parts = []
        for batch in self.valid.batches():
            batch = batch.filter(batch["label"].is_valid())
            labels = self.labels.lookup(batch["label"])
            parts.append((batch if is_prepared else self.tokenizer.process(batch["text"]), labels))
        return parts

    def error(self, scored: Iterable[tuple[np.ndarray, np.ndarray]]) -> float | None:
        """The share of wrong answers, each weighted as its class is."""
        wrong = total = 0.0
        for scores, labels in scored:
            weights = np.append(self.class_weights, 1)[labels]
            wrong += float(weights @ (scores.argmax(axis=1) != labels))
            total += float(weights.sum())
        return wrong / total if total else None

    def fingerprints(self) -> np.ndarray:
        """Of the training texts, sorted."""
        parts = [fingerprints(batch[0]) for batch in self.train.batches(["text"])]
        return np.sort(np.concatenate(parts))


def fingerprints(texts: pa.Array) -> np.ndarray:
    encoded = texts.cast(pa.binary()).to_pylist()
    return np.fromiter(map(xxhash.xxh3_64_intdigest, encoded), np.uint64, len(encoded))


def _labelled(corpus: Corpus) -> Corpus:
    if "label" not in corpus.columns:
        raise SettingError(f"{corpus.path} has no labels. Build it with --label FIELD.")
    return corpus


def _class_weights(given: ClassWeights, labels: Vocabulary) -> np.ndarray:
    """Scaled so that the mean record weighs 1."""
    weights = np.ones(len(labels))
    if given == "balanced":
        weights /= labels.counts.clip(1)
    elif given is not None and not isinstance(given, Mapping):
        raise SettingError(f"class_weights cannot be {given!r}. Give balanced, or a=2,b=0.5.")
    else:
        for name, weight in (given or {}).items():
            if str(name) not in labels:
                known = ", ".join(labels.words[:30])
                raise SettingError(f"class_weights names {name!r}, but the classes are: {known}.")
            check_positive(class_weights=weight)
            weights[labels.words.index(str(name))] = weight
    mean = weights @ labels.counts / max(labels.counts.sum(), 1)
    return (weights / (mean or 1)).astype(np.float32)
