"""Records out of nested values, as JSON, Python and Parquet give them.

A path steps through objects by key and fans out over lists: `data.paragraphs.context` gives a
record for each paragraph of each article, and `data.title` is then that article's title.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from pipeline.columns import TOKENS, TYPES, to_column
from pipeline.readers.fields import Fields, assemble, choose_fields
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Problem, make_batch

Path = tuple[Any, ...]

SAMPLE_RECORDS = 1000
_DEEPEST_FIELD = 12
_LIST = list | tuple


@dataclass
class Extractor:
    fields: Fields
    paths: dict[str, Path]
    #: Whether kept fields keep their Python types. In a file, a field's type may change anywhere.
    typed: bool = False

    @classmethod
    def for_sample(cls, values: Sequence[Any], options: ReadOptions, source: str) -> Self:
        found: dict[Path, list[Any]] = {}
        for value in values[:SAMPLE_RECORDS]:
            _collect(_as_object(value), (), found)
        paths = {".".join(map(str, path)): path for path in found}
        samples = dict(zip(paths, found.values(), strict=False))
        for name in (*options.text, *options.extra_fields.values()):
            # A path may also name a whole object, or one item of a list.
            path = tuple(name.split("."))
            if name not in paths and any(_get(_as_object(v), path) is not None for v in values):
                paths[name], samples[name] = path, []
        fields = choose_fields(samples, options, source)
        return cls(fields, {name: paths[name] for name in (*fields.text, *fields.extra.values())})

    def within(self) -> Self:
        """For the items of the list that every path starts with."""
        paths = {name: path[1:] or ("text",) for name, path in self.paths.items()}
        return type(self)(self.fields, paths, self.typed)

    def extract(
        self, values: Sequence[Any], lines: Any, raw: Callable[[int], bytes | str]
    ) -> pa.RecordBatch:
        """A value may be a `Problem` instead. `raw` gives what to log for a value's number."""
        problems: dict[int, Problem] = {}
        if (columns := self._flat(values)) is None:
            rows, owners = [], []
            for number, value in enumerate(values):
                for row in self._rows(value):
                    if isinstance(row, Problem):
                        problems[len(rows)] = row._replace(raw=raw(number))
                    rows.append({} if isinstance(row, Problem) else row)
                    owners.append(number)
            lines = None if lines is None else lines[owners]
            columns = {name: self._column(name, [r.get(name) for r in rows]) for name in self.paths}
        return make_batch(lines, assemble(columns, self.fields), problems)

    def _flat(self, values: Sequence[Any]) -> dict[str, pa.Array] | None:
        """The columns, if all values are objects with their fields at the top and a plain text."""
        if any(len(path) > 1 for path in self.paths.values()):
            return None
        columns = {}
        try:
            for name, (key,) in self.paths.items():
                if name in self.fields.text:
                    plain = key == "text" and values and type(values[0]) is str
                    texts = values if plain and len(self.paths) == 1 else [v[key] for v in values]
                    columns[name] = pa.array(texts, pa.string())
                    if columns[name].null_count:
                        return None
                else:
                    columns[name] = self._column(name, [value.get(key) for value in values])
        except (LookupError, TypeError, AttributeError, UnicodeError, pa.ArrowException):
            return None
        return columns

    def _rows(self, value: Any) -> Iterator[dict[str, Any] | Problem]:
        if isinstance(value, Problem):
            yield value
            return
        lead = max(self.fields.text, key=lambda name: len(self.paths[name]))
        start = self.paths[lead]
        if isinstance(value, str):  # A bare string is the text, whatever the field's name.
            yield {lead: value}
            return
        for row in _fan_out(_as_object(value), start, self.paths, {}):
            texts = [row.get(name) for name in self.fields.text]
            if any(isinstance(text, Mapping) for text in texts):
                yield Problem("not_text", "its text field holds an object")
            elif all(_is_missing(text) for text in texts):
                yield Problem("missing_text")
            else:
                yield row

    def _column(self, name: str, values: list[Any]) -> pa.Array:
        column = next((c for c, field in self.fields.extra.items() if field == name), "text")
        if name not in self.fields.text and self.typed and TYPES.get(column, TOKENS) == TOKENS:
            return to_column(column, values)
        try:
            return pa.array(values, pa.string())
        except (pa.ArrowException, UnicodeError):
            return pa.array(map(_as_text, values), pa.string())


def _as_object(value: Any) -> Any:
    """A list at the top is a row, whose columns are numbered; a string is a text."""
    if isinstance(value, _LIST) and not any(isinstance(item, Mapping) for item in value):
        return {str(number): item for number, item in enumerate(value, 1)}
    return {"text": value} if isinstance(value, str) else value


def _collect(value: Any, path: Path, found: dict[Path, list[Any]], depth: int = 0) -> None:
    if depth > _DEEPEST_FIELD:
        return
    if isinstance(value, Mapping):
        for key, item in value.items():
            _collect(item, (*path, key), found, depth + 1)
    elif isinstance(value, _LIST) and value:
        for item in value[:100]:
            _collect(item, path, found, depth + 1)
    elif path:
        found.setdefault(path, []).append(value)


def _is_index(value: Any, path: Path) -> bool:
    return isinstance(value, _LIST) and bool(path) and str(path[0]).isdecimal()


def _step(value: Any, key: Any) -> Any:
    if isinstance(value, Mapping):
        return value.get(key)
    return value[int(key)] if _is_index(value, (key,)) and int(key) < len(value) else None


def _get(value: Any, path: Path) -> Any:
    for depth, key in enumerate(path):
        if isinstance(value, _LIST) and not _is_index(value, (key,)):
            items = [_get(item, path[depth:]) for item in value if isinstance(item, Mapping)]
            return [item for item in items if item is not None] or None
        value = _step(value, key)
    return value


def _fan_out(
    value: Any, lead: Path, paths: dict[str, Path], outer: dict[str, Any], lists: int = 0
) -> Iterator[dict[str, Any]]:
    """The fields of each record under `value`. `lead` is the text's path, and `outer` holds the
    fields whose paths have already left it."""
    if isinstance(value, _LIST) and not _is_index(value, lead) and lists < _DEEPEST_FIELD:
        for item in value or [None]:
            yield from _fan_out(item, lead, paths, outer, lists + 1)
    elif not lead:
        yield outer | {name: _get(value, path) for name, path in paths.items()}
    else:
        inner = {name: path[1:] for name, path in paths.items() if path[:1] == lead[:1]}
        outer = outer | {name: _get(value, p) for name, p in paths.items() if name not in inner}
        yield from _fan_out(_step(value, lead[0]), lead[1:], inner, outer, lists)


def _is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NA."""
    is_nan = isinstance(value, float) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def _as_text(value: Any) -> str | None:
    """Half of a surrogate pair, as a cut-off emoji leaves, becomes U+FFFD."""
    if _is_missing(value):
        return None
    if isinstance(value, bytes):
        value = value.decode("utf-8", "surrogateescape")
    elif isinstance(value, bool | Mapping | _LIST):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
