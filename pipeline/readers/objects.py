"""Records out of nested values, as JSON, Python and Parquet give them."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from pipeline.columns import TOKENS, TYPES, to_column
from pipeline.readers.fields import Fields, assemble, choose_fields
from pipeline.readers.nesting import EACH, LIST, Path, collect, fan_out, value_at
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Problem, make_batch

SAMPLE_RECORDS = 1000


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
            collect(_as_object(value), (), found, keyed=len(values) == 1 and type(value) is dict)
        paths = {".".join(map(str, path)).removesuffix(f".{EACH}"): path for path in found}
        samples = {name: found[path] for name, path in paths.items()}
        for name in (*options.text, *options.extra_fields.values()):
            # A path may also name a whole object, or one item of a list.
            path = tuple(name.split("."))
            if name not in paths and any(value_at(_as_object(v), path) is not None for v in values):
                paths[name], samples[name] = path, []
        fields = choose_fields(samples, options, source)
        return cls(fields, {name: paths[name] for name in (*fields.text, *fields.extra.values())})

    @property
    def top_keys(self) -> list[Any]:
        """The keys that the paths start with."""
        return list(dict.fromkeys(path[0] for path in self.paths.values()))

    def within(self) -> Self:
        """For the items of the list that every path starts with."""
        paths = {name: path[1:] or ("text",) for name, path in self.paths.items()}
        return type(self)(self.fields, paths, self.typed)

    def extract(
        self, values: Sequence[Any], lines: Any, raw: Callable[[int], bytes | str]
    ) -> pa.RecordBatch:
        """A value may be a `Problem` instead. `raw` gives what to log for a value's number."""
        lead = max(self.fields.text, key=lambda name: len(self.paths[name]))
        kinds, paths, objects = set(map(type, values)), self.paths, values
        if kinds == {str} and len(paths) == 1:
            paths = {lead: ()}
        elif kinds != {dict}:
            objects = [_as_object(value, paths[lead]) for value in values]
        owners, found = fan_out(objects, paths[lead], paths)
        problems = {}
        if any(set(map(type, found[name])) != {str} for name in self.fields.text):
            for row, owner in enumerate(owners.tolist()):
                if problem := _problem(values[owner], [found[n][row] for n in self.fields.text]):
                    problems[row] = problem._replace(raw=raw(owner))
        columns = {name: self._column(name, column) for name, column in found.items()}
        lines = None if lines is None else lines[owners]
        return make_batch(lines, assemble(columns, self.fields), problems)

    def _column(self, name: str, values: Sequence[Any]) -> pa.Array:
        column = next((c for c, field in self.fields.extra.items() if field == name), "text")
        if name not in self.fields.text and self.typed and TYPES.get(column, TOKENS) == TOKENS:
            return to_column(column, list(values))
        try:
            return pa.array(values, pa.string())
        except (pa.ArrowException, UnicodeError):
            return pa.array(map(_as_text, values), pa.string())


def _problem(value: Any, texts: list[Any]) -> Problem | None:
    if isinstance(value, Problem):
        return value
    if any(isinstance(text, Mapping) for text in texts):
        return Problem("not_text", "its text field holds an object")
    return Problem("missing_text") if all(map(_is_missing, texts)) else None


def _as_object(value: Any, text_path: Path = ("text",)) -> Any:
    """A list at the top is a row, whose columns are numbered; a string is a text."""
    if isinstance(value, str):
        for key in reversed(text_path):
            value = {key: value}
    elif isinstance(value, LIST) and not any(isinstance(item, Mapping) for item in value):
        numbered = {str(number): item for number, item in enumerate(value, 1)}
        return None if isinstance(value, Problem) else numbered
    return value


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
    elif isinstance(value, bool | Mapping | LIST):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
