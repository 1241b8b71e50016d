"""What every reader gives the engine."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline import limits
from pipeline.columns import class_names
from pipeline.errors import InputError

#: The column in which a reader says why a row is no record. The row's text is its raw content.
PROBLEM = "\0problem"
_PROBLEM_TYPE = pa.struct({"reason": pa.string(), "detail": pa.string()})

#: What a reader recognised: format, encoding, fields.
Report = dict[str, Any]


class Piece(NamedTuple):
    """Whole records, not yet parsed. Parsing needs nothing but the piece."""

    parse: Callable[[], pa.RecordBatch]
    size: int
    #: How much of the source, as it is stored, has been read.
    progress: int = 0
    #: The label of all its records, if the source gives one.
    label: str | None = None


class Problem(NamedTuple):
    reason: str
    detail: str | None = None
    raw: bytes | str | None = None


class Source:
    name: str
    #: Bytes as stored, or 0 if unknown.
    size = 0
    #: Whether it is a file, which any thread or machine can read, and more than once.
    is_stored = False

    @property
    def columns(self) -> set[str]:
        """What it gives beside the place and the text, known before it is read."""
        raise NotImplementedError

    def pieces(self, report: Report) -> Iterator[Piece]:
        """At least one piece, and the same ones each time. Fills in `report` on the way."""
        raise NotImplementedError

    def identity(self) -> dict[str, Any]:
        """`name`, `path`, `options`, and a `stamp` that changes whenever the content may have."""
        raise NotImplementedError

    def digest(self) -> str | None:
        """A checksum of the content, or None if it can be read only once."""
        raise NotImplementedError

    def named(self, name: str) -> "Source":
        renamed = copy.copy(self)
        renamed.name = name
        return renamed


def make_batch(
    lines: Any, columns: dict[str, pa.Array], problems: dict[int, Problem] | None = None
) -> pa.RecordBatch:
    """A parsed piece. Binary columns are taken as UTF-8, and `problems` go by row."""
    problems = dict(problems or {})
    columns = {name: _as_text(column, problems) for name, column in columns.items()}
    if "label" in columns:
        columns["label"] = class_names(columns["label"])
    text = columns["text"]
    if text.nbytes > limits.MAX_RECORD_BYTES:
        check_record_size(pc.max(pc.binary_length(text)).as_py(), "A record")
    if text.null_count:
        problems = dict.fromkeys(np.flatnonzero(text.is_null()).tolist(), _NO_TEXT) | problems
    if problems:
        rows = sorted(problems)
        marked = np.zeros(len(text), np.bool_)
        marked[rows] = True
        raw = pa.array([_readable(problems[row].raw) for row in rows], pa.string())
        columns["text"] = pc.replace_with_mask(text, marked, raw)
        found = pa.array([problems[row][:2] for row in rows], _PROBLEM_TYPE)
        columns[PROBLEM] = found.take(pa.array(np.cumsum(marked) - 1, mask=~marked))
    lines = pa.nulls(len(text), pa.int64()) if lines is None else pa.array(lines, pa.int64())
    return pa.record_batch({"line": lines, **columns})


def no_records() -> pa.RecordBatch:
    return make_batch(None, {"text": pa.array([], pa.string())})


def check_record_size(size: int, what: str) -> None:
    if size > limits.MAX_RECORD_BYTES:
        raise InputError(
            f"{what} is larger than the limit of {limits.MAX_RECORD_BYTES >> 20} MiB. "
            "Check the format, or split the record."
        )


def undecodable(raw: bytes) -> Problem:
    return Problem("undecodable", "it has bytes that the file's encoding does not allow", raw)


_NO_TEXT = Problem("missing_text")


def _as_text(column: pa.Array, problems: dict[int, Problem]) -> pa.Array:
    if column.type != pa.binary():
        return column
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:
        values = column.to_pylist()
    for row, value in enumerate(values):
        try:
            values[row] = value and value.decode()
        except UnicodeDecodeError:
            problems.setdefault(row, undecodable(value))
            values[row] = ""
    return pa.array(values, pa.string())


def _readable(raw: bytes | str | None) -> str | None:
    """Raw content as valid text, with escapes for the bytes that are not."""
    if isinstance(raw, bytes):
        try:
            raw = raw.decode("utf-8", "surrogatepass")
        except UnicodeDecodeError:
            return raw.decode("utf-8", "backslashreplace")  # type: ignore[union-attr]
    return raw and raw.encode("utf-8", "backslashreplace").decode()
