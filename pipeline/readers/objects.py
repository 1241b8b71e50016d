"""Records out of nested values, as JSON, Python and Parquet give them.

A path steps through objects by key and fans out over lists: `data.paragraphs.context` gives a
record for each paragraph of each article, and `data.title` is then that article's title.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa

from pipeline.columns import TOKENS, TYPES, to_column
from pipeline.readers.fields import Fields, assemble, choose_fields
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Problem, make_batch

Path = tuple[Any, ...]

SAMPLE_RECORDS = 1000
#: As a step of a path, each value of an object whose keys are ids.
EACH = "*"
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
            _collect(_as_object(value), (), found, keyed=len(values) == 1 and type(value) is dict)
        paths = {".".join(map(str, path)).removesuffix(f".{EACH}"): path for path in found}
        samples = {name: found[path] for name, path in paths.items()}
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
        lead = max(self.fields.text, key=lambda name: len(self.paths[name]))
        kinds, paths, objects = set(map(type, values)), self.paths, values
        if kinds == {str} and len(paths) == 1:
            paths = {lead: ()}
        elif kinds != {dict}:
            objects = [_as_object(value, paths[lead]) for value in values]
        owners, found = _fan_out(objects, paths[lead], paths)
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
    elif isinstance(value, _LIST) and not any(isinstance(item, Mapping) for item in value):
        numbered = {str(number): item for number, item in enumerate(value, 1)}
        return None if isinstance(value, Problem) else numbered
    return value


def _collect(
    value: Any, path: Path, found: dict[Path, list[Any]], keyed: bool, depth: int = 0
) -> None:
    """With `keyed`, an object may hold records under their ids, as pandas writes them."""
    if depth > _DEEPEST_FIELD:
        return
    if keyed and isinstance(value, Mapping) and _has_ids_as_keys(value, path):
        _collect(list(value.values()), (*path, EACH), found, keyed, depth + 1)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            _collect(item, (*path, key), found, keyed, depth + 1)
    elif isinstance(value, _LIST) and value:
        for item in value[:100]:
            _collect(item, path, found, keyed, depth + 1)
    elif path:
        found.setdefault(path, []).append(value)


def _has_ids_as_keys(value: Mapping[Any, Any], path: Path) -> bool:
    if len(value) > 1 and all(isinstance(item, Mapping) for item in value.values()):
        return all(any(map(str.isdigit, str(key))) for key in value)
    return bool(path and value) and all(str(key).isdecimal() for key in value)


def _is_index(value: Any, path: Path) -> bool:
    return isinstance(value, _LIST) and bool(path) and str(path[0]).isdecimal()


def _step(value: Any, key: Any) -> Any:
    if isinstance(value, Mapping):
        return list(value.values()) if key == EACH and key not in value else value.get(key)
    return value[int(key)] if _is_index(value, (key,)) and int(key) < len(value) else None


def _get(value: Any, path: Path) -> Any:
    for depth, key in enumerate(path):
        if isinstance(value, _LIST) and not _is_index(value, (key,)):
            items = [_get(item, path[depth:]) for item in value if isinstance(item, Mapping)]
            return [item for item in items if item is not None] or None
        value = _step(value, key)
    return value


def _fan_out(
    items: Sequence[Any], lead: Path, paths: dict[str, Path]
) -> tuple[np.ndarray, dict[str, Sequence[Any]]]:
    """For each record under `items`, the number of its item, and its value of each field.

    All records walk down `lead`, the text's path, together. A field is picked up where its own
    path leaves that one, and is repeated for the records that part further down.
    """
    owners, found = np.arange(len(items)), dict[str, Sequence[Any]]()
    for depth in range(len(lead) + 1):
        rest = lead[depth:]
        for _ in range(_DEEPEST_FIELD):
            if not any(issubclass(kind, _LIST) for kind in set(map(type, items))):
                break
            parts = [
                (item or [None])
                if isinstance(item, _LIST) and not _is_index(item, rest)
                else [item]
                for item in items
            ]
            rows = np.repeat(np.arange(len(parts)), list(map(len, parts)))
            items, owners = list(chain.from_iterable(parts)), owners[rows]
            found = {name: _spread(column, parts, not rest) for name, column in found.items()}
        for name, path in paths.items():
            if name not in found and (not rest or path[depth : depth + 1] != rest[:1]):
                found[name] = _get_each(items, path[depth:])
        items = _get_each(items, rest[:1])
    return owners, found


def _spread(column: Sequence[Any], parts: Sequence[Any], pairing: bool) -> list[Any]:
    """A value for each item of each part. With `pairing`, a list beside as many texts is theirs."""
    spread: list[Any] = []
    for value, part in zip(column, parts, strict=True):
        is_column = pairing and isinstance(value, _LIST) and len(value) == len(part) > 1
        spread += value if is_column else [value] * len(part)
    return spread


def _get_each(items: Sequence[Any], path: Path) -> Sequence[Any]:
    if len(path) == 1 and path != (EACH,) and set(map(type, items)) == {dict}:
        return [item.get(path[0]) for item in items]
    return [_get(item, path) for item in items] if path else items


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
