"""A pipeline stage that keeps what a language model finds likely."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline import Stage, Verdict


@dataclass
class PerplexityFilter(Stage):
    """`Generator.filter` makes one. It scores whole chunks, as one record at a time is slow."""

    perplexities: Callable[[pa.Array], np.ndarray]
    max_perplexity: float
    version: str

    def apply(self, batch: pa.RecordBatch) -> Verdict:
        kept = self.perplexities(batch["text"]) <= self.max_perplexity
        return Verdict(batch, pa.array(["high_perplexity"] * len(kept), pa.string(), mask=kept))

    def settings(self) -> dict[str, Any]:
        return {"version": self.version, "max_perplexity": self.max_perplexity}
