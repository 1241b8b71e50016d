"""Settings that the supervised trainers share."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline import Corpus, SettingError

if TYPE_CHECKING:
    from trainers.pretrained.files import ModelFiles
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


def fine_tuning_defaults(files: "ModelFiles", records: int, given: Settings) -> Settings:
    defaults = neural_defaults(records, epochs_for(records, 4000, 3, most=20), 5e-5, given)
    return defaults | {
        "pretrained": files.label,
        "batch_size": min(16, defaults["batch_size"]),
        "learning_rate": 0.01 if defaults["optimizer"] == "sgd" else 5e-5,
        "warmup": 0.1,
        "embedding_boost": 1.0,
        "checkpoint_seconds": 600.0,  # One is over a gigabyte.
        "dropout": 0.1,
        "frozen_layers": 0,
        "max_length": None,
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


def open_start(
    vectors: "WordVectors | str | Path | None", pretrained: str | Path | None
) -> tuple["WordVectors | None", "ModelFiles | None"]:
    """What a model starts from: word vectors, a pretrained encoder, or neither."""
    if pretrained is None:
        return open_vectors(vectors), None
    if vectors is not None:
        raise SettingError("A pretrained encoder has embeddings of its own. Leave out --vectors.")
    from trainers.pretrained.files import ModelFiles

    return None, ModelFiles(pretrained)


def run_identity(
    train: Corpus,
    valid: Corpus | None,
    settings: Settings,
    start: "WordVectors | ModelFiles | None" = None,
) -> Any:
    """Equal for two runs only if they must give the same model."""
    return {
        "corpora": [train.identity, None if valid is None else valid.identity],
        "tokenizer": train.tokenizer().to_json(),
        "vectors": None if start is None else start.identity,
        "settings": settings | {"checkpoint_seconds": None},
    }
