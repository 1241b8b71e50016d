"""The columns that stages and shards agree on, and conversions to and from Python."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise, repeat
from operator import setitem
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.errors import InputError
from pipeline.kernels.spans import Spans, spans_of
from pipeline.kernels.words import WordTable

Record = dict[str, Any]

NAME = pa.dictionary(pa.int32(), pa.string())
TOKENS = pa.list_(NAME)
PLACE = {"source": NAME, "record": pa.int64(), "line": pa.int64()}
TOKEN_COLUMNS = ("tokens", "terms", "target_tokens")
TYPES = {
    **PLACE,
    "text": pa.string(),
    "tokens": TOKENS,
    "terms": TOKENS,
    "label": pa.string(),
    "tags": TOKENS,
    "target": pa.string(),
    "target_tokens": TOKENS,
}

_RECORDS_AT_ONCE = 64
_WHOLE_NUMBER = re.compile(r"-?\d+\.0")


def with_columns(batch: pa.RecordBatch, **columns: pa.Array) -> pa.RecordBatch:
    """`batch` with some columns added or replaced, the standard ones first."""
    merged = dict(zip(batch.schema.names, batch.columns, strict=True)) | columns
    return pa.RecordBatch.from_pydict({name: merged[name] for name in in_order(merged)})


def in_order(names: Iterable[str]) -> list[str]:
    ranks = {name: rank for rank, name in enumerate(TYPES)}
    return sorted(names, key=lambda name: ranks.get(name, len(ranks)))


def conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """`batch` in a wider schema: missing columns are null."""
    if batch.schema == schema:
        return batch
    columns = [
        batch[field.name].cast(field.type)
        if field.name in batch.schema.names
        else pa.nulls(len(batch), field.type)
        for field in schema
    ]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def widest(*schemas: pa.Schema) -> pa.Schema:
    """The schema that holds the rows of all `schemas`."""
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"A field must keep one type in all records. {error}") from None
    return pa.schema(schema.field(name) for name in in_order(schema.names))


def plain(schema: pa.Schema) -> pa.Schema:
    """`schema` with strings in place of dictionaries, as other tools prefer."""
    types = {TOKENS: pa.list_(pa.string()), NAME: pa.string()}
    return pa.schema((field.name, types.get(field.type, field.type)) for field in schema)


def as_strings(texts: Any) -> pa.Array:
    """A list, a pandas Series or an Arrow array as one Arrow string array."""
    if isinstance(texts, str):
        raise TypeError("Expected a list of strings, not one string.")
    if not isinstance(texts, pa.Array | pa.ChunkedArray):
        texts = pa.array(texts, pa.string(), from_pandas=True)
    texts = texts.cast(pa.string())
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def token_column(tokens: Spans, offsets: np.ndarray) -> pa.Array:
    """A token column in which row `i` holds the tokens from `offsets[i]` to `offsets[i + 1]`."""
    table = WordTable(min(len(tokens.starts) // 4, 1 << 16))
    return tokens_from_ids(table.add(tokens), table.words(), offsets)


def tokens_from_ids(ids: np.ndarray, words: pa.Array, offsets: np.ndarray) -> pa.Array:
    values = pa.DictionaryArray.from_arrays(ids, words, safe=False)
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values)


def tokens_from_lists(lists: Any) -> pa.Array:
    column = pa.array(lists, pa.list_(pa.string()))
    return token_column(spans_of(column.values), column.offsets.to_numpy())


def token_parts(column: pa.Array) -> tuple[np.ndarray, pa.Array, np.ndarray]:
    """A token column's ids, the words that they stand for, and its rows' offsets from 0."""
    offsets = column.offsets.to_numpy() if len(column) else np.zeros(1, np.int32)
    ids = column.values.indices.to_numpy()[offsets[0] : offsets[-1]]
    return ids, column.values.dictionary, offsets - offsets[0]


class _Speller:
    """Makes each word of a dictionary into a string once, for all the columns that share it."""

    _dictionary: pa.Array | None = None

    def __call__(self, dictionary: pa.Array, ids: np.ndarray) -> list[str]:
        if self._dictionary is None or not dictionary.equals(self._dictionary):
            self._dictionary, self._strings = dictionary, np.array(dictionary.to_pylist(), object)
        return self._strings.take(ids).tolist()


def token_lists(column: pa.Array, spell: _Speller | None = None) -> Iterator[list[str]]:
    """Each row of a token column."""
    ids, words, offsets = token_parts(column)
    tokens = (spell or _Speller())(words, ids)
    return (tokens[start:end] for start, end in pairwise(offsets.tolist()))


def to_records(batch: pa.RecordBatch) -> Iterator[Record]:
    """A few records at a time are filled column by column, in half the time of `dict(zip())`."""
    names, spell = batch.schema.names, _Speller()
    columns = [iter(_python_values(column, spell)) for column in batch.columns]
    empty = dict.fromkeys(names)
    for left in range(len(batch), 0, -_RECORDS_AT_ONCE):
        records = list(map(dict.copy, repeat(empty, min(left, _RECORDS_AT_ONCE))))
        for name, values in zip(names, columns, strict=True):
            deque(map(setitem, records, repeat(name), values), 0)
        yield from records


def _python_values(column: pa.Array, spell: _Speller) -> Iterable[Any]:
    if column.null_count:
        return column.to_pylist()
    if column.type == TOKENS:
        return token_lists(column, spell)
    if column.type == NAME:
        return spell(column.dictionary, column.indices.to_numpy())
    return column.to_pylist()


def to_column(name: str, values: list[Any]) -> pa.Array:
    """Python values as the column `name`, in its standard type if it has one."""
    kind = TYPES.get(name)
    try:
        if kind == TOKENS:
            return tokens_from_lists(values)
        if name == "label":
            values = [class_name(value) for value in values]
        return pa.array(values, kind)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise InputError(f"The field '{name}' cannot be stored: {error}") from None


def class_name(label: Any) -> str | None:
    """One spelling for `1`, `1.0` and `"1"`; None for a missing label."""
    if label is None or label != label:
        return None
    if isinstance(label, bool):
        return str(label).lower()
    name = str(label).strip()
    return (name.removesuffix(".0") if _WHOLE_NUMBER.fullmatch(name) else name) or None


def class_names(labels: pa.Array) -> pa.Array:
    """`class_name` of each label."""
    encoded = labels.dictionary_encode()
    names = pa.array(map(class_name, encoded.dictionary.to_pylist()), pa.string())
    return names.take(encoded.indices)
