"""Arrow's own parser, for the pieces that hold nothing but sound, flat objects.

It is several times faster than Python's and frees the GIL, but one odd record stops it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.kernels.spans import gather
from pipeline.readers.framing import Frame
from pipeline.readers.objects import Extractor

_ARROW_TYPES = {str: pa.string(), int: pa.int64()}


def flat_schema(extractor: Extractor, sample: Sequence[Any]) -> pa.Schema | None:
    """The wanted fields' types, if all are strings or whole numbers at the top of an object."""
    fields, objects = {}, [value for value in sample if isinstance(value, dict)]
    for key, *deeper in extractor.paths.values():
        kinds = {type(value.get(key)) for value in objects} - {type(None)}
        if deeper or len(kinds) != 1 or not kinds <= _ARROW_TYPES.keys():
            return None
        fields[key] = _ARROW_TYPES[kinds.pop()]
    return pa.schema(fields)


def parse_flat(frame: Frame, schema: pa.Schema, extractor: Extractor) -> dict[str, pa.Array] | None:
    """Each wanted field as strings, or None if some record needs a closer look."""
    from pyarrow import json

    data, starts, ends = frame.records
    if np.any(data[starts] != ord("{")) or np.any(data[ends - 1] != ord("}")):
        return None
    try:
        objects = gather(frame.records, pa.binary()).cast(pa.string()).buffers()[2]
        table = json.read_json(
            pa.BufferReader(objects),
            json.ReadOptions(use_threads=False, block_size=objects.size + 1),
            json.ParseOptions(schema, True, unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
    except pa.ArrowException:
        return None
    columns = {name: table[path[0]].combine_chunks() for name, path in extractor.paths.items()}
    if len(table) != len(starts) or any(columns[name].null_count for name in extractor.fields.text):
        return None
    return {name: column.cast(pa.string()) for name, column in columns.items()}
