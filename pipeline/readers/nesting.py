"""Paths into nested values.

A path steps through objects by key and fans out over lists: `data.paragraphs.context` gives a
record for each paragraph of each article, and `data.title` is then that article's title.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

Path = tuple[Any, ...]

#: As a step of a path, each value of an object whose keys are ids.
EACH = "*"
LIST = list | tuple
_DEEPEST_FIELD = 12


def collect(
    value: Any, path: Path, found: dict[Path, list[Any]], keyed: bool, depth: int = 0
) -> None:
    """Add each leaf of `value` to `found`, under its path.

    With `keyed`, an object may hold records under their ids, as pandas writes them.
    """
    if depth > _DEEPEST_FIELD:
        return
    if keyed and isinstance(value, Mapping) and _has_ids_as_keys(value, path):
        collect(list(value.values()), (*path, EACH), found, keyed, depth + 1)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            collect(item, (*path, key), found, keyed, depth + 1)
    elif isinstance(value, LIST) and value:
        for item in value[:100]:
            collect(item, path, found, keyed, depth + 1)
    elif path:
        found.setdefault(path, []).append(value)


def _has_ids_as_keys(value: Mapping[Any, Any], path: Path) -> bool:
    if len(value) > 1 and all(isinstance(item, Mapping) for item in value.values()):
        return all(any(map(str.isdigit, str(key))) for key in value)
    return bool(path and value) and all(str(key).isdecimal() for key in value)


def _is_index(value: Any, path: Path) -> bool:
    return isinstance(value, LIST) and bool(path) and str(path[0]).isdecimal()


def _step(value: Any, key: Any) -> Any:
    if isinstance(value, Mapping):
        return list(value.values()) if key == EACH and key not in value else value.get(key)
    return value[int(key)] if _is_index(value, (key,)) and int(key) < len(value) else None


def value_at(value: Any, path: Path) -> Any:
    for depth, key in enumerate(path):
        if isinstance(value, LIST) and not _is_index(value, (key,)):
            items = [value_at(item, path[depth:]) for item in value if isinstance(item, Mapping)]
            return [item for item in items if item is not None] or None
        value = _step(value, key)
    return value


def fan_out(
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
            if not any(issubclass(kind, LIST) for kind in set(map(type, items))):
                break
            parts = [
                (item or [None]) if isinstance(item, LIST) and not _is_index(item, rest) else [item]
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
        is_column = pairing and isinstance(value, LIST) and len(value) == len(part) > 1
        spread += value if is_column else [value] * len(part)
    return spread


def _get_each(items: Sequence[Any], path: Path) -> Sequence[Any]:
    if len(path) == 1 and path != (EACH,) and set(map(type, items)) == {dict}:
        return [item.get(path[0]) for item in items]
    return [value_at(item, path) for item in items] if path else items
