"""Shards in, models out. Each name is imported on first use, as torch is slow to load."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trainers.loading import load as load
    from trainers.saved import ModelError as ModelError
    from trainers.training import TrainingError as TrainingError

_EXPORTS = {
    "ModelError": "trainers.saved",
    "TrainingError": "trainers.training",
    "load": "trainers.loading",
}

__all__ = sorted(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'trainers' has no attribute {name!r}")
    from pipeline import require_extra

    require_extra("train", "torch", "safetensors")
    return getattr(import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return __all__
