"""Lines and paragraphs that come back from record to record, as footers and menus do."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.columns import with_columns
from pipeline.kernels.fingerprints import fingerprint
from pipeline.settings import check_choice
from pipeline.stages.base import OrderedStage, Verdict, first_reason
from pipeline.stages.dedupe import context_prints
from pipeline.stages.dedupe.seen import Seen

_SEPARATORS = {"line": "\n", "paragraph": "\n\n"}


class _Parts(NamedTuple):
    """Each record's lines or paragraphs; and of those that count, the position, row and key."""

    parts: pa.ListArray
    blank: np.ndarray
    positions: np.ndarray
    rows: np.ndarray
    prints: np.ndarray


@dataclass
class RemoveRepeated(OrderedStage):
    """Removes each line, or paragraph, of `min_length` characters or more that an earlier record
    had. A record with nothing else is dropped. As in Dedupe, labels keep records apart."""

    unit: str = "line"
    min_length: int = 5

    before_tokens = True

    def __post_init__(self) -> None:
        check_choice("unit", self.unit, _SEPARATORS)

    def keys(self, batch: pa.RecordBatch) -> _Parts:
        parts = pc.split_pattern(batch["text"], _SEPARATORS[self.unit])
        trimmed = pc.utf8_trim_whitespace(parts.values)
        lengths = pc.utf8_length(trimmed).to_numpy()
        positions = np.flatnonzero(lengths >= max(self.min_length, 1))
        rows = parts.value_parent_indices().to_numpy()[positions]
        prints = fingerprint(trimmed)[positions] ^ context_prints(batch)[rows]
        return _Parts(parts, lengths == 0, positions, rows, prints)

    def memory(self, scratch: Iterator[Path]) -> "_Memory":
        return _Memory(Seen(scratch), self.unit)


@dataclass
class _Memory:
    seen: Seen
    unit: str

    def decide(
        self, batch: pa.RecordBatch, keys: _Parts, places: np.ndarray
    ) -> tuple[Verdict, np.ndarray]:
        entries = np.column_stack([keys.prints, places[keys.rows]])
        originals = self.seen.admit(entries)
        new = originals[:, 0] == 0
        repeated = ~new & (originals[:, 0] != entries[:, 2])  # Not a refrain within one record.
        stays = np.ones(len(keys.blank), np.bool_)
        stays[keys.positions[repeated]] = False

        offsets = keys.parts.offsets.to_numpy()
        touched = ~np.logical_and.reduceat(stays, offsets[:-1])
        emptied = touched & ~np.logical_or.reduceat(stays & ~keys.blank, offsets[:-1])
        left = pa.ListArray.from_arrays(
            pa.array(np.append(0, np.cumsum(stays))[offsets], pa.int32()),
            keys.parts.values.filter(stays),
        )
        shorter = pc.utf8_trim_whitespace(pc.binary_join(left, _SEPARATORS[self.unit]))
        texts = pc.if_else(touched & ~emptied, shorter, batch["text"])
        firsts = np.searchsorted(keys.rows[repeated], np.flatnonzero(emptied))
        verdict = Verdict(
            with_columns(batch, text=texts),
            first_reason(**{f"repeated_{self.unit}s": emptied}),
            originals[repeated][firsts],
            notes={f"{self.unit}s_removed": int(repeated.sum())},
        )
        return verdict, entries[new]

    def restore(self, journal: np.ndarray) -> None:
        self.seen.admit(journal)
