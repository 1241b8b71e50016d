"""Settings that the supervised trainers share."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline import Corpus

if TYPE_CHECKING:
    from trainers.vectors.model import WordVectors

Settings = dict[str, Any]


def loop_defaults(epochs: int) -> Settings:
    return {
        "epochs": epochs,
        "schedule": "linear",
        "warmup": 0.0,
        "patience": None,
        "max_minutes": None,
        "checkpoint_seconds": 30.0,
        "seed": 0,
    }


def neural_defaults(records: int, epochs: int, learning_rate: float, given: Settings) -> Settings:
    optimizer = given.get("optimizer", "adamw")
    return loop_defaults(epochs) | {
        "batch_size": min(64, max(4, round(math.sqrt(records) / 2))),
        "warmup": 0.03,
        "optimizer": optimizer,
        "learning_rate": 0.5 if optimizer == "sgd" else learning_rate,
        "embedding_boost": 3.0,
        # The other optimizers add the decay to the gradient, where so much would be ruinous.
        "weight_decay": 0.05 if optimizer == "adamw" else 0.0,
        "clip": 1.0,
        "precision": "auto",
    }


def epochs_for(size: int, usual_size: int, usual: int, most: int) -> int:
    """`usual` for a corpus of the usual size. A smaller one needs more to make enough steps."""
    return max(2, min(round(usual * math.sqrt(usual_size / max(size, 1))), most))


def given_only(settings: Settings) -> Settings:
    return {name: value for name, value in settings.items() if value is not None}


def open_vectors(vectors: "WordVectors | str | Path | None") -> "WordVectors | None":
    if not isinstance(vectors, str | Path):
        return vectors
    from trainers.vectors.model import WordVectors

    return WordVectors.load(vectors)


def run_identity(
    train: Corpus, valid: Corpus | None, settings: Settings, vectors: "WordVectors | None" = None
) -> Any:
    """Equal for two runs only if they must give the same model."""
    return {
        "corpora": [train.identity, None if valid is None else valid.identity],
        "tokenizer": train.tokenizer().to_json(),
        "vectors": None if vectors is None else vectors.identity,
        "settings": settings | {"checkpoint_seconds": None},
    }
