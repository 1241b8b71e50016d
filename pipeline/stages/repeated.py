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


class _Keys(NamedTuple):
    """For each line or paragraph that counts: its position among all, its row and its key."""

    positions: np.ndarray
    rows: np.ndarray
    prints: np.ndarray


class _Repeats(NamedTuple):
    positions: np.ndarray
    rows: np.ndarray
    originals: np.ndarray


@dataclass
class RemoveRepeated(OrderedStage):
    """Removes each line, or paragraph, of `min_length` characters or more that an earlier record
    had. A record with nothing else is dropped. As in Dedupe, labels keep records apart."""

    unit: str = "line"
    min_length: int = 5

    before_tokens = True

    def __post_init__(self) -> None:
        check_choice("unit", self.unit, _SEPARATORS)

    def keys(self, batch: pa.RecordBatch) -> _Keys:
        parts, trimmed = self._split(batch)
        positions = np.flatnonzero(pc.utf8_length(trimmed).to_numpy() >= max(self.min_length, 1))
        rows = parts.value_parent_indices().to_numpy()[positions]
        return _Keys(positions, rows, fingerprint(trimmed)[positions] ^ context_prints(batch)[rows])

    def settle(self, batch: pa.RecordBatch, decision: _Repeats) -> Verdict:
        parts, trimmed = self._split(batch)
        stays, offsets = np.ones(len(trimmed), np.bool_), parts.offsets.to_numpy()
        stays[decision.positions] = False
        filled = pc.not_equal(trimmed, "").to_numpy(zero_copy_only=False)
        touched = ~np.logical_and.reduceat(stays, offsets[:-1])
        emptied = touched & ~np.logical_or.reduceat(stays & filled, offsets[:-1])
        left_offsets = pa.array(np.append(0, np.cumsum(stays))[offsets], pa.int32())
        left = pa.ListArray.from_arrays(left_offsets, parts.values.filter(stays))
        shorter = pc.utf8_trim_whitespace(pc.binary_join(left, _SEPARATORS[self.unit]))
        return Verdict(
            with_columns(batch, text=pc.if_else(touched & ~emptied, shorter, batch["text"])),
            first_reason(**{f"repeated_{self.unit}s": emptied}),
            decision.originals[np.searchsorted(decision.rows, np.flatnonzero(emptied))],
            notes={f"{self.unit}s_removed": len(decision.rows)},
        )

    def memory(self, scratch: Iterator[Path]) -> "_Memory":
        return _Memory(Seen(scratch))

    def _split(self, batch: pa.RecordBatch) -> tuple[pa.ListArray, pa.Array]:
        parts = pc.split_pattern(batch["text"], _SEPARATORS[self.unit])
        return parts, pc.utf8_trim_whitespace(parts.values)


@dataclass
class _Memory:
    seen: Seen

    def decide(self, keys: _Keys, places: np.ndarray) -> tuple[_Repeats, np.ndarray]:
        entries = np.column_stack([keys.prints, places[keys.rows]])
        originals = self.seen.admit(entries)
        new = originals[:, 0] == 0
        again = ~new & (originals[:, 0] != entries[:, 2])  # Not a refrain within one record.
        return _Repeats(keys.positions[again], keys.rows[again], originals[again]), entries[new]

    def restore(self, journal: np.ndarray) -> None:
        self.seen.admit(journal)
