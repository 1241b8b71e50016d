"""What flows through the engine: records, and all that has become of their neighbours."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.engine.counts import Counts


class Position(NamedTuple):
    """How far the input has been read: in which source, and how much of that one."""

    source: int = 0
    pieces: int = 0
    records: int = 0

    def after(self, source: int, piece: int, records: int) -> "Position":
        """Past the next piece, which holds `records`."""
        return Position(source, piece + 1, records + self.records * (source == self.source))


@dataclass
class Chunk:
    batch: pa.RecordBatch
    counts: Counts
    #: Where the next chunk starts.
    end: Position = field(default_factory=Position)
    #: Its size as text, and how many bytes of the inputs as they are stored lie behind it.
    size: int = 0
    progress: int = 0
    #: By source number: what its reader recognised, and its records so far.
    reports: dict[int, dict[str, Any]] = field(default_factory=dict)
    drops: list[pa.RecordBatch] = field(default_factory=list)
    #: By stage number: what an ordered stage learnt from this chunk.
    journals: dict[int, np.ndarray] = field(default_factory=dict)
    #: What one step of a stage leaves for the next.
    pending: Any = None

    def copy(self) -> "Chunk":
        """One that stages can change, while this one stays as it is."""
        counts, journals = deepcopy(self.counts), dict(self.journals)
        return replace(self, counts=counts, drops=list(self.drops), journals=journals)
