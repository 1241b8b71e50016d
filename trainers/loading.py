"""Opens a saved model of any kind."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from trainers.saved import ModelError, read_model

_KINDS = {
    "classifier": "trainers.classifier.model:Classifier",
    "generator": "trainers.generator.model:Generator",
    "segmenter": "trainers.segmenter.model:Segmenter",
    "tagger": "trainers.tagger.model:Tagger",
    "vectors": "trainers.vectors.model:WordVectors",
}


def load(path: str | Path, functions: Sequence[Any] = ()) -> Any:
    """The model in folder `path`.

    `functions` are the `Map` stages that changed the text of its corpus, if there were any.
    """
    saved = read_model(path)
    if saved.kind not in _KINDS:
        raise ModelError(f"{path} holds a '{saved.kind}' model, which needs a newer corpusmill.")
    return resolve_name(_KINDS[saved.kind]).from_saved(saved, functions)
