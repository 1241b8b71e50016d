"""Checks of settings, with messages that name the setting and what it accepts."""

import math
from collections.abc import Mapping
from inspect import signature
from typing import Any, TypeVar

from pipeline import SettingError

T = TypeVar("T")


def pick(group: type[T], settings: Mapping[str, Any]) -> T:
    """Make `group` from those of `settings` that it takes."""
    return group(**{name: settings[name] for name in signature(group).parameters.keys() & settings})


def check_positive(**settings: float | None) -> None:
    _check(settings, "above 0", low=math.ulp(0), high=math.inf)


def check_not_negative(**settings: float | None) -> None:
    _check(settings, "0 or more", low=0, high=math.inf)


def check_share(**settings: float | None) -> None:
    _check(settings, "at least 0 and below 1", low=0, high=1)


def _check(settings: dict[str, float | None], wanted: str, low: float, high: float) -> None:
    for name, value in settings.items():
        if value is not None and not low <= value < high:
            raise SettingError(f"{name} must be {wanted}, not {value}.")


def with_defaults(defaults: dict[str, Any], given: dict[str, Any], what: str) -> dict[str, Any]:
    if unknown := given.keys() - defaults.keys():
        raise SettingError(
            f"The {what} has no setting {', '.join(sorted(unknown))}. "
            f"It has: {', '.join(sorted(defaults))}."
        )
    return defaults | given
