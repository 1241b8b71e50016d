"""The numbers that the report plots."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.compute as pc

from pipeline.engine.counts import Counts

if TYPE_CHECKING:
    from pipeline.store.corpus import Corpus

_LISTED = 20
_CURVE_POINTS = 200


def funnel(counts: Counts) -> list[dict[str, Any]]:
    return [
        vars(stage)
        | {"left": stage.seen + stage.added - stage.dropped.total()}
        | {"notes": {name: n for name, n in stage.notes.items() if name != "changed_text"}}
        for stage in counts.stages
    ]


def lengths(corpus: "Corpus") -> dict[str, list[tuple[str, int]]]:
    """Records by their length in characters and in tokens, in bins that double."""
    measures = {"text": ("characters", pc.utf8_length), "tokens": ("tokens", pc.list_value_length)}
    histograms = {}
    for column, (unit, measure) in measures.items():
        if column in corpus.columns:
            bins = np.zeros(33, np.int64)
            for batch in corpus.batches([column]):
                bits = np.frexp(measure(batch[0]).fill_null(0).to_numpy())[1]
                bins += np.bincount(bits, minlength=len(bins))
            used = np.flatnonzero(bins).tolist() or [0]
            histograms[unit] = [(_bin(n), int(bins[n])) for n in range(used[0], used[-1] + 1)]
    return histograms


def _bin(bits: int) -> str:
    return f"{2 ** (bits - 1):,}–{2**bits - 1:,}" if bits > 1 else str(bits)


def words(corpus: "Corpus") -> dict[str, Any] | None:
    vocabulary = corpus.vocabulary()
    if not len(vocabulary):
        return None
    counts, covered = vocabulary.counts, np.cumsum(vocabulary.counts) / vocabulary.counts.sum()
    ranks = np.unique(np.geomspace(1, len(counts), _CURVE_POINTS).round().astype(int))
    sizes = {least: int((counts >= least).sum()) for least in (1, 2, 5, 10, 100)}
    return {
        "column": corpus.word_column,
        "commonest": list(zip(vocabulary.words[:_LISTED], counts[:_LISTED].tolist(), strict=True)),
        "coverage": [(least, size, covered[size - 1]) for least, size in sizes.items() if size],
        "curve": np.log10([ranks, counts[ranks - 1]]).T.tolist(),
        "decades": [len(str(len(counts))), len(str(counts[0]))],
    }


def classes(corpus: "Corpus") -> list[tuple[str, int]]:
    labels = corpus.vocabulary("label")
    rows = list(zip(labels.words[:_LISTED], labels.counts[:_LISTED].tolist(), strict=True))
    rest = {
        f"({len(labels) - _LISTED:,} more)": int(labels.counts[_LISTED:].sum()),
        "(no label)": len(corpus) - int(labels.counts.sum()),
    }
    return rows + [(name, count) for name, count in rest.items() if count]
