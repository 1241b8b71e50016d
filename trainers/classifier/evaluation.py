"""Scores a classifier's answers, a batch at a time."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline import CorpusWarning, InputError, Vocabulary
from trainers.classifier.data import fingerprints
from trainers.supervised.scores import Tally

_SHOWN_CHARACTERS = 200


class Evaluation:
    """`classes` has the training counts, and `trained_on` the training texts' fingerprints.

    Neither is known of a model that was trained elsewhere.
    """

    def __init__(self, classes: Vocabulary, trained_on: np.ndarray | None, errors: int) -> None:
        self._classes, self._trained_on, self._errors = classes, trained_on, errors
        self._pairs = Counter[tuple[str, str]]()
        self._worst: list[dict[str, Any]] = []
        self._unlabelled = self._overlap = self._overlap_right = 0

    def add(self, batch: pa.RecordBatch, normalised: pa.Array, chances: np.ndarray) -> None:
        has_label = batch["label"].is_valid().to_numpy(zero_copy_only=False)
        self._unlabelled += int((~has_label).sum())
        batch, chances = batch.filter(has_label), chances[has_label]
        answers = chances.argmax(axis=1)
        names = np.array(self._classes.words, object)[answers].tolist()
        self._pairs.update(zip(batch["label"].to_pylist(), names, strict=True))
        is_right = self._classes.lookup(batch["label"]) == answers

        if (known := self._trained_on) is not None:
            prints = fingerprints(normalised)[has_label]
            was_seen = known.take(known.searchsorted(prints), mode="clip") == prints
            self._overlap += int(was_seen.sum())
            self._overlap_right += int((was_seen & is_right).sum())

        wrong = np.flatnonzero(~is_right)
        for row in wrong[np.argsort(-chances[wrong].max(axis=1), kind="stable")[: self._errors]]:
            error = {name: batch[name][row].as_py() for name in ("source", "line", "label")}
            error |= {"predicted": names[row], "probability": float(chances[row].max())}
            self._worst.append(error | {"text": batch["text"][row].as_py()[:_SHOWN_CHARACTERS]})
        self._worst = sorted(self._worst, key=lambda error: -error["probability"])[: self._errors]

    def result(self) -> dict[str, Any]:
        tally = Tally()
        tally.add_pairs(self._pairs)
        self._check_labels(tally.gold)
        records, right, classes = tally.gold.total(), tally.right.total(), tally.by_class()
        scores: dict[str, Any] = {"accuracy": right / records, "macro_f1": tally.macro_f1()}
        sizes = {"records": records, "unlabelled": self._unlabelled}
        if self._trained_on is not None:
            commonest = self._classes.words[int(self._classes.counts.argmax())]
            scores["majority_baseline"] = tally.gold[commonest] / records
            sizes["training_overlap"] = self._overlap
        scores |= sizes
        if 0 < self._overlap < records:
            unseen = (right - self._overlap_right) / (records - self._overlap)
            scores["accuracy_without_overlap"] = unseen
        confusion: dict[str, dict[str, int]] = {name: {} for name in classes}
        for (gold, found), count in self._pairs.most_common():
            confusion[gold][found] = count
        return scores | {"classes": classes, "confusion": confusion, "worst_errors": self._worst}

    def _check_labels(self, gold: Counter[str]) -> None:
        if not gold:
            raise InputError("No record has a label. Name its field with --label.")
        unknown = [name for name in gold if name not in self._classes]
        message = (
            f"The model has no class {', '.join(repr(name[:40]) for name in unknown[:5])}. "
            f"It has: {', '.join(self._classes.words[:30])}."
        )
        if len(unknown) == len(gold):
            raise InputError(f"{message} Check --label, or rename them with --classes.")
        if unknown:
            warnings.warn(f"{message} Such records count as errors.", CorpusWarning, stacklevel=4)
