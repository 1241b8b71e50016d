"""A filter on length."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import SettingError
from pipeline.settings import check_choice
from pipeline.stages.base import Stage, Verdict, first_reason

_COLUMNS = {"char": "text", "token": "tokens", "term": "terms"}


@dataclass
class FilterLength(Stage):
    """Keeps records of `min` to `max` characters, tokens or terms."""

    min: int = 0
    max: int | None = None
    unit: str = "char"

    def __post_init__(self) -> None:
        check_choice("unit", self.unit, _COLUMNS)
        if self.max is not None and self.max < self.min:
            raise SettingError(f"No length is from {self.min} to {self.max}.")

    @property
    def needs(self) -> tuple[str, ...]:  # type: ignore[override]
        return (_COLUMNS[self.unit],)

    def apply(self, batch: pa.RecordBatch) -> Verdict:
        measure = pc.utf8_length if self.unit == "char" else pc.list_value_length
        lengths = measure(batch[self.needs[0]]).fill_null(0).to_numpy()
        too_long = lengths > (np.inf if self.max is None else self.max)
        return Verdict(batch, first_reason(too_short=lengths < self.min, too_long=too_long))
