"""One JSON value from its bytes."""

import json
from typing import Any

import orjson

from pipeline.readers.source import Problem, undecodable


def load(raw: bytes) -> Any:
    """The value, or a `Problem`."""
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        return load_slowly(raw)


def load_slowly(raw: bytes) -> Any:
    try:  # Python's own parser reads what it writes: NaN, long integers and lone surrogates.
        return json.loads(raw.decode("utf-8-sig"), strict=False)
    except UnicodeDecodeError:
        return undecodable(raw)
    except RecursionError:
        return Problem("too_deep", "it is nested too deeply")
    except ValueError as error:
        return Problem("invalid_json", f"it is not JSON ({getattr(error, 'msg', 'bad number')})")


def is_object(line: bytes) -> bool:
    return isinstance(load(line), dict)
