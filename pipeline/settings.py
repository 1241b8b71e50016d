"""Checks values from a file against the signature that is to take them."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

from pipeline.errors import SettingError

T = TypeVar("T")


def call_with(function: Callable[..., T], settings: Mapping[str, Any], what: str) -> T:
    """`function(**settings)`, or an error that names the setting that is wrong or missing."""
    parameters = inspect.signature(function).parameters
    known = {name: p for name, p in parameters.items() if p.kind != p.VAR_POSITIONAL}
    for name, value in settings.items():
        if name not in known:
            choices = f"Choose from {', '.join(known)}." if known else "It has none."
            raise SettingError(f"{what} has no setting '{name}'. {choices}")
        if not _fits(value, known[name].annotation):
            raise SettingError(f"{what} cannot take {value!r} as its {name}.")
    for name, parameter in known.items():
        if parameter.default is parameter.empty and name not in settings:
            raise SettingError(f"{what} needs the setting '{name}'.")
    return function(**settings)


def check_share(**shares: float) -> None:
    for name, share in shares.items():
        if not 0 <= share <= 1:
            raise SettingError(f"{name} is a share from 0 to 1, not {share}.")


def check_choice(name: str, value: Any, choices: Iterable[str]) -> None:
    if value not in choices:
        raise SettingError(f"{name} cannot be {value!r}. Choose from {', '.join(choices)}.")


def _fits(value: Any, kind: Any) -> bool:
    origin = get_origin(kind)
    if origin in (Union, UnionType):
        return any(_fits(value, option) for option in get_args(kind))
    if origin in (Iterable, Sequence):
        return isinstance(value, list) and all(_fits(item, get_args(kind)[0]) for item in value)
    if kind in (int, float):
        return type(value) in (int, kind)
    return kind is Any or isinstance(value, origin or kind)
