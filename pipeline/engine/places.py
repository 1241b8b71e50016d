"""A record's place as two numbers, for the stages that must remember millions of them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

PLACE_TYPE = pa.struct({"source": pa.string(), "record": pa.int64(), "line": pa.int64()})
_RECORD_BITS = 40


class Places:
    """The first number holds the source's number and the record's, the second the line."""

    def __init__(self, source_names: Sequence[str]) -> None:
        self._names = pa.array(source_names, pa.string())
        self.numbers = {name: number for number, name in enumerate(source_names)}

    def pack(self, batch: pa.RecordBatch) -> np.ndarray:
        sources = batch["source"]
        numbers = np.array(
            [self.numbers[name] for name in sources.dictionary.to_pylist()], np.int64
        )
        keys = numbers[sources.indices.to_numpy()] << _RECORD_BITS | batch["record"].to_numpy()
        return np.column_stack([keys, batch["line"].to_numpy()]).view(np.uint64)

    def unpack(self, places: np.ndarray) -> pa.StructArray:
        keys, lines = places.astype(np.int64).T
        sources, records = np.divmod(keys, 1 << _RECORD_BITS)
        columns = [self._names.take(sources), pa.array(records), pa.array(lines)]
        return pa.StructArray.from_arrays(columns, type=PLACE_TYPE)
