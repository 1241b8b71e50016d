"""A model from Hugging Face as it comes: a classifier, a tagger or a generator."""

from pathlib import Path
from typing import Any

import numpy as np
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from pipeline import TagScheme, Tokenizer, Vocabulary
from trainers.classifier.model import Classifier
from trainers.pretrained.classifier import PieceReader
from trainers.pretrained.encoder import Encoder
from trainers.pretrained.files import ModelFiles
from trainers.pretrained.tagger import PieceTagger
from trainers.saved import ModelError
from trainers.tagger.cutting import Cutting
from trainers.tagger.model import Tagger
from trainers.tagger.tagset import TagSet
from trainers.training.hardware import choose_device


def load_ready(name: str | Path, kind: str | None) -> Any:
    files = ModelFiles(name)
    found = _kind(files)
    if kind not in (None, found):
        raise ModelError(f"{name} holds a '{found}' model, not a '{kind}' model.")
    if found == "generator":
        from trainers.pretrained.generator import PieceGenerator

        model: Any = PieceGenerator(files)
    else:
        model = _classifier(files) if found == "classifier" else _tagger(files)
    getattr(model, "scorer", model).module.to(choose_device("auto"))
    return model


def _kind(files: ModelFiles) -> str:
    (architecture, *_) = files.config.architectures or ["model without a head"]
    if architecture.endswith("ForSequenceClassification"):
        return "classifier"
    if architecture.endswith("ForTokenClassification"):
        return "tagger"
    if architecture in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.values():
        return "generator"
    raise ModelError(
        f"{files.name} is a {architecture}: no classifier, tagger or causal language model. An "
        "encoder becomes one by `corpusmill train classifier` or `tagger`, with --pretrained."
    )


def _classifier(files: ModelFiles) -> Classifier:
    labels = _labels(files)
    if len(labels) < 2 or files.config.problem_type not in (None, "single_label_classification"):
        raise ModelError(f"{files.name} gives scores, or many labels. A classifier gives one.")
    if len(set(labels)) < len(labels):
        raise ModelError(f"Two classes of {files.name} have one name. Mend its id2label.")
    scorer = PieceReader(Encoder.ready(files, per_word=False))
    classes, settings = Vocabulary(labels, ()), {"arch": "pretrained", "pretrained": files.label}
    return Classifier(scorer, classes, None, Tokenizer([]), settings)


def _tagger(files: ModelFiles) -> Tagger:
    labels = _labels(files)
    tagset = TagSet(labels, TagScheme.recognise(dict.fromkeys(labels, 1)))
    # No step is ruled out, as the model may have learnt to begin entities with I-.
    legal = np.zeros((len(labels) + 1,) * 2, np.float32)
    scorer = PieceTagger(Encoder.ready(files, per_word=True), legal)
    cutting = Cutting("smallest", {}, [], splits_hyphens=True, abbreviations=[])
    return Tagger(scorer, tagset, cutting, Tokenizer([]), {"pretrained": files.label})


def _labels(files: ModelFiles) -> list[str]:
    return [str(name) for _, name in sorted(files.config.id2label.items())]
