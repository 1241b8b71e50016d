"""Results go to standard output."""

import json
from typing import Any


def show(value: Any, as_json: bool = False) -> None:
    """Print one JSON value, or the same facts as aligned lines."""
    if as_json:
        print(json.dumps(value, ensure_ascii=False, indent=2))
    elif isinstance(value, dict):
        width = max(map(len, value), default=0)
        for key, item in value.items():
            print(f"{key:<{width}}  {_readable(item)}")
    else:
        print(_readable(value))


def _readable(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_readable(item)}" for key, item in value.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(_readable, value)) or "none"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    return f"{value:,}" if type(value) is int else str(value)
