"""Exact duplicates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from pipeline.kernels.fingerprints import absorb, fingerprint
from pipeline.stages.base import OrderedStage, Stage, Verdict, first_reason
from pipeline.stages.dedupe.seen import Seen

# Stored fingerprints depend on these numbers.
_SALTS = {"target": 1, "tokens": 2, "tags": 3, "label": 4}
_ANY_LABEL = np.uint64(0x5BD1E9955BD1E995)


def context_prints(batch: pa.RecordBatch) -> np.ndarray:
    """A fingerprint of each record's label and target; zeros if it has neither."""
    prints = np.zeros((len(batch), 2), np.uint64)
    for name in ("target", "label"):
        if name in batch.schema.names:
            absorb(prints, batch[name], _SALTS[name])
    return prints


class _Keys(NamedTuple):
    records: np.ndarray
    #: For each row with a label: its fingerprint apart from the label.
    unlabelled: np.ndarray
    labelled_rows: np.ndarray


class _Decision(NamedTuple):
    duplicate: np.ndarray
    originals: np.ndarray
    conflicts: int


@dataclass
class Dedupe(OrderedStage):
    """Drops a record that equals an earlier one in text, label, target, given tokens and tags.

    Equal texts with different labels all stay, and are counted as `conflicts`.
    """

    _tokens_are_given = True

    def after(self, earlier: Sequence[Stage]) -> Self:
        bound = replace(self)
        bound._tokens_are_given = not any("tokens" in stage.gives for stage in earlier)
        return bound

    def keys(self, batch: pa.RecordBatch) -> _Keys:
        names = set(batch.schema.names) - (set() if self._tokens_are_given else {"tokens"})
        prints = fingerprint(batch["text"])
        for name in ("target", "tokens", "tags"):
            if name in names:
                absorb(prints, batch[name], _SALTS[name])
        labels = batch["label"] if "label" in names else pa.nulls(len(batch), pa.string())
        labelled = np.flatnonzero(labels.is_valid())
        unlabelled = prints[labelled] ^ _ANY_LABEL
        if len(labelled):
            absorb(prints, labels, _SALTS["label"])
        return _Keys(prints, unlabelled, labelled)

    def settle(self, batch: pa.RecordBatch, decision: _Decision) -> Verdict:
        reasons = first_reason(duplicate=decision.duplicate)
        return Verdict(batch, reasons, decision.originals, notes={"conflicts": decision.conflicts})

    def memory(self, scratch: Iterator[Path]) -> "_Memory":
        return _Memory(Seen(scratch))


@dataclass
class _Memory:
    seen: Seen

    def decide(self, keys: _Keys, places: np.ndarray) -> tuple[_Decision, np.ndarray]:
        prints = np.concatenate([keys.records, keys.unlabelled])
        owners = np.concatenate([places, places.take(keys.labelled_rows, axis=0)])
        # As items of 16 bytes, which NumPy joins several times as fast as pairs of numbers.
        entries = np.concatenate([prints.view("V16"), owners.view("V16")], axis=1).view(np.uint64)
        originals = self.seen.admit(entries)
        known = originals[:, 0] != 0
        duplicate, text_known = np.split(known, [len(places)])
        conflicts = int((text_known & ~duplicate[keys.labelled_rows]).sum())
        originals = originals[: len(places)].compress(duplicate, axis=0)
        return _Decision(duplicate, originals, conflicts), entries.compress(~known, axis=0)

    def restore(self, journal: np.ndarray) -> None:
        self.seen.admit(journal)
