"""Where a stream starts."""

import os
from collections.abc import Iterable
from typing import Any

from pipeline.readers.finding import find_files
from pipeline.readers.memory import Records
from pipeline.readers.options import FieldName, FieldNames, ReadOptions
from pipeline.stream import Stream
from pipeline.urls import PathLike, Url


def read(
    *inputs: PathLike | Iterable[PathLike],
    text: FieldNames = None,
    label: FieldName | None = None,
    target: FieldName | None = None,
    keep: FieldNames = None,
    format: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    record: str | None = None,
    as_is: bool = False,
) -> Stream:
    """The records of files, folders, globs and zip archives. What is not given is recognised.

    A field is a name, a dotted JSON path or a column number from 1. Several `text` fields are
    joined by line breaks. `label="folder"` takes the name of each file's folder. `record` is
    `line`, `paragraph` or `file`, for plain text. With `as_is`, a very long line is not split and
    tags are not checked, so that records and inputs match one to one.
    """
    fields = text, label, target, keep
    options = ReadOptions(format, encoding, *fields, header, delimiter, record, as_is or None)
    groups = ([item] if isinstance(item, str | os.PathLike | Url) else item for item in inputs)
    return Stream(find_files([path for group in groups for path in group], options))


def from_records(
    records: Any,
    *,
    text: FieldNames = None,
    label: FieldName | None = None,
    target: FieldName | None = None,
    keep: FieldNames = None,
    name: str = "records",
) -> Stream:
    """The records in an iterable of strings or dictionaries, a DataFrame, Arrow data or a
    `datasets` object. `name` becomes their `source`."""
    options = ReadOptions(text=text, label=label, target=target, keep=keep)
    return Stream([Records(records, options, name)])
