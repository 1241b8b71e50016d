"""Opens a model of any kind: one that we saved, or a ready one from Hugging Face."""

import re
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pipeline import MissingExtraError, locate
from trainers.saved import ModelError, read_model

CONFIG = "config.json"
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_READY_KINDS = (None, "classifier", "generator", "tagger")
_KINDS = {
    "classifier": "trainers.classifier.model:Classifier",
    "generator": "trainers.generator.model:Generator",
    "segmenter": "trainers.segmenter.model:Segmenter",
    "tagger": "trainers.tagger.model:Tagger",
    "translator": "trainers.translator.model:Translator",
    "vectors": "trainers.vectors.model:WordVectors",
}


def load(path: str | Path, functions: Sequence[Any] = (), *, kind: str | None = None) -> Any:
    """The model in folder `path`, or the one that a string `owner/name` names on Hugging Face.

    `functions` are the `Map` stages that changed the text of its corpus, if there were any.
    With `kind`, a model of any other kind is refused.
    """
    folder = locate(path)
    is_theirs = isinstance(folder, Path) and (folder / CONFIG).is_file()
    is_theirs = is_theirs and not (folder / "model.json").is_file()
    if kind in _READY_KINDS and (is_theirs or is_hub_name(path)):
        try:
            from trainers.pretrained.ready import load_ready
        except MissingExtraError as error:
            hint = "" if is_theirs else f"There is no folder {path}. If it is a Hugging Face name: "
            raise MissingExtraError(f"{hint}{error}") from None
        return load_ready(path, kind)
    saved = read_model(path, kind)
    if saved.kind not in _KINDS:
        raise ModelError(f"{path} holds a '{saved.kind}' model, which needs a newer corpusmill.")
    return resolve_name(_KINDS[saved.kind]).from_saved(saved, functions)


def is_hub_name(name: str | Path, needs_owner: bool = True) -> bool:
    """Not if it starts in a folder that is here: build/clasifier is a slip, and stays private."""
    match = _HUB_NAME.fullmatch(name) if isinstance(name, str) else None
    if match is None or (needs_owner and not match[1]):
        return False
    return not Path(match[1] or name).exists()
