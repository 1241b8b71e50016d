"""The records that the report shows."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.columns import Record
from pipeline.kernels.fingerprints import fingerprint

if TYPE_CHECKING:
    from pipeline.store.corpus import Corpus

_EXAMPLES = 5


def drops(corpus: "Corpus") -> dict[str, list[Record]]:
    """For each reason, drops from all over the input. A duplicate gets its `original`'s text."""
    totals = corpus.counts.dropped
    wanted = {r: np.unique(np.linspace(0, n - 1, _EXAMPLES).astype(int)) for r, n in totals.items()}
    found: dict[str, list[Record]] = {reason: [] for reason in totals}
    for batch in corpus.drop_batches():
        for reason, positions in wanted.items():
            rows = np.flatnonzero(pc.equal(batch["reason"], reason))
            here = positions < len(rows)
            found[reason] += batch.take(rows[positions[here]]).to_pylist()
            wanted[reason] = positions[~here] - len(rows)
    duplicates = [drop for examples in found.values() for drop in examples if drop["duplicate_of"]]
    places = [drop["duplicate_of"] for drop in duplicates]
    kept = _texts_at(corpus.batches(["source", "record", "text"]), places)
    dropped = _texts_at(corpus.drop_batches(), places)  # A later stage may have dropped it.
    for drop, place in zip(duplicates, map(_key, places), strict=True):
        parts = kept[place] or dropped[place][:1]
        drop["original"] = drop["text"] if drop["text"] in parts else "\n".join(parts)
    return found


def _key(place: Record) -> tuple[str, int]:
    return place["source"], place["record"]


def _texts_at(batches: Iterable[pa.RecordBatch], places: list[Record]) -> dict[Any, list[str]]:
    """A record that was split has several."""
    texts = defaultdict(list)
    numbers, keys = pa.array([p["record"] for p in places], pa.int64()), set(map(_key, places))
    for batch in batches if places else ():
        for row in batch.filter(pc.is_in(batch["record"], numbers)).to_pylist():
            if _key(row) in keys:
                texts[_key(row)].append(row["text"] or "")
    return texts


def conflicts(corpus: "Corpus") -> tuple[int, list[list[Record]]]:
    """How many texts have more than one label, and the records of some of them."""

    def labelled() -> Iterable[pa.RecordBatch]:
        batches = corpus.batches(["source", "line", "text", "label"])
        return (batch.filter(batch["label"].is_valid()) for batch in batches)

    def prints(batch: pa.RecordBatch, column: str) -> np.ndarray:
        return fingerprint(batch[column])[:, 0]

    pairs = [np.stack([prints(batch, "text"), prints(batch, "label")]) for batch in labelled()]
    texts, labels = np.concatenate([np.empty((2, 0), np.uint64), *pairs], axis=1)
    order = np.argsort(texts)
    texts, labels = texts[order], labels[order]
    disputed = np.unique(texts[1:][(texts[1:] == texts[:-1]) & (labels[1:] != labels[:-1])])
    groups: dict[str, dict[str, Record]] = defaultdict(dict)
    for batch in labelled() if len(disputed) else ():
        for row in batch.filter(np.isin(prints(batch, "text"), disputed[:_EXAMPLES])).to_pylist():
            groups[row["text"]].setdefault(row["label"], row)
    return len(disputed), [list(group.values()) for group in groups.values()]
