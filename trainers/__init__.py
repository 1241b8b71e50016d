"""Shards in, models out. Each name is imported on first use, as torch is slow to load."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trainers.batches.bags import BagDataset as BagDataset
    from trainers.batches.contexts import ContextDataset as ContextDataset
    from trainers.batches.sequences import SequenceDataset as SequenceDataset
    from trainers.batches.windows import WindowDataset as WindowDataset
    from trainers.classifier.model import Classifier as Classifier
    from trainers.classifier.train import train_classifier as train_classifier
    from trainers.generator.model import Generator as Generator
    from trainers.generator.train import train_generator as train_generator
    from trainers.loading import load as load
    from trainers.saved import ModelError as ModelError
    from trainers.segmenter.model import Segmenter as Segmenter
    from trainers.segmenter.train import train_segmenter as train_segmenter
    from trainers.tagger.model import Tagger as Tagger
    from trainers.tagger.train import train_tagger as train_tagger
    from trainers.training import TrainingError as TrainingError
    from trainers.translator.model import Translator as Translator
    from trainers.translator.train import train_translator as train_translator
    from trainers.vectors.glove import train_glove as train_glove
    from trainers.vectors.model import WordVectors as WordVectors
    from trainers.vectors.model import import_vectors as import_vectors
    from trainers.vectors.word2vec import train_word2vec as train_word2vec

_EXPORTS = {
    "BagDataset": "trainers.batches.bags",
    "Classifier": "trainers.classifier.model",
    "ContextDataset": "trainers.batches.contexts",
    "Generator": "trainers.generator.model",
    "ModelError": "trainers.saved",
    "Segmenter": "trainers.segmenter.model",
    "SequenceDataset": "trainers.batches.sequences",
    "Tagger": "trainers.tagger.model",
    "TrainingError": "trainers.training",
    "Translator": "trainers.translator.model",
    "WindowDataset": "trainers.batches.windows",
    "WordVectors": "trainers.vectors.model",
    "import_vectors": "trainers.vectors.model",
    "load": "trainers.loading",
    "train_classifier": "trainers.classifier.train",
    "train_generator": "trainers.generator.train",
    "train_glove": "trainers.vectors.glove",
    "train_segmenter": "trainers.segmenter.train",
    "train_tagger": "trainers.tagger.train",
    "train_translator": "trainers.translator.train",
    "train_word2vec": "trainers.vectors.word2vec",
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
