"""Results go to standard output."""

import json
from collections import Counter
from typing import Any


def show(value: Any, as_json: bool = False) -> None:
    """Print one JSON value, or the same facts as aligned lines."""
    if as_json:
        print(json.dumps(value, ensure_ascii=False, indent=2, default=str))
    elif isinstance(value, dict):
        width = max(map(len, value), default=0)
        for key, item in value.items():
            print(f"{key:<{width}}  {_readable(item)}")
    else:
        print(_readable(value))


def shown(place: str) -> str:
    """A path, or a URL without its credentials."""
    from pipeline import locate

    return str(locate(place))


def _readable(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_readable(item)}" for key, item in value.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(_readable, value)) or "none"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    if isinstance(value, str) and not value.isprintable():
        return repr(value)  # So that a text can send the terminal no control codes.
    return f"{value:,}" if type(value) is int else str(value)


def show_corpus(summary: dict[str, Any], as_json: bool, stages: bool = False) -> None:
    """Print a corpus's summary: all of it as JSON, or else its main figures."""
    if as_json:
        return show(summary, as_json)
    kinds = Counter(
        " in ".join(filter(None, (i["format"], i.get("encoding")))) for i in summary["inputs"]
    )
    facts = {"inputs": [f"{count:,} {kind}" for kind, count in kinds.items()]}
    optional = ("added", "conflicts", "tokens", "terms", "distinct_tokens")
    for key in ("read", "added", "kept", "dropped", *optional[1:], "columns"):
        if summary[key] or key not in optional:
            facts[key.replace("_", " ")] = summary[key]
    show(facts)
    if stages:
        print(f"\n{'stage':<24}{'records in':>14}{'seconds':>10}  dropped")
        for stage in summary["stages"]:
            dropped = _readable(dict(stage["dropped"]))
            print(f"{stage['name']:<24}{stage['seen']:>14,}{stage['seconds']:>10.2f}  {dropped}")
