"""A trained classifier, which takes raw text."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol, Self

import numpy as np
import pyarrow as pa

from pipeline import InputError, SettingError, Tokenizer, Vocabulary, Workers
from trainers.classifier.bag import Bag
from trainers.classifier.confusion import check_plot_path, confusion_plot
from trainers.classifier.evaluation import Evaluation
from trainers.saved import Arrays, SavedModel
from trainers.supervised.inputs import Source
from trainers.supervised.model import Supervised, one_or_many
from trainers.supervised.tokens import as_texts
from trainers.training import Epoch
from trainers.training.checks import check_not_negative

_BYTES_AT_ONCE = 256 << 10
# By name, as all but the bag import torch.
_SCORERS = {
    "bag": "trainers.classifier.bag:Bag",
    "pretrained": "trainers.pretrained.classifier:PieceReader",
}
_NETWORK = "trainers.classifier.network:Reader"


class Scorer(Protocol):
    """The part of a classifier that learns. It needs `column` of the prepared records."""

    @property
    def column(self) -> str: ...

    @property
    def module(self) -> Any: ...

    def scores(self, batch: pa.RecordBatch) -> np.ndarray: ...

    def contents(self) -> tuple[Arrays, dict[str, Any]]: ...


class Classifier(Supervised):
    """`labels` are the classes. `scorer.module` is the torch module, whose outputs follow them."""

    KIND = "classifier"

    def __init__(
        self,
        scorer: Scorer,
        classes: Vocabulary,
        trained_on: np.ndarray | None,
        tokenizer: Tokenizer,
        settings: dict[str, Any],
        history: Sequence[Epoch] = (),
    ) -> None:
        super().__init__(tokenizer, settings, history)
        self.scorer, self.labels = scorer, classes.words
        self._classes, self._trained_on = classes, trained_on

    def predict(self, texts: Any) -> Any:
        """The class of each text."""
        return one_or_many(texts, lambda many: self._names(self._scores(many)))

    def probabilities(self, texts: Any) -> np.ndarray:
        """A row for each text, with a column for each of `labels`."""
        return one_or_many(texts, lambda many: _softmax(self._scores(many)))

    def renamed(self, labels: Sequence[str]) -> Self:
        """The same model, with these names for its `labels`."""
        if not len(labels) == len(set(labels)) == len(self.labels):
            known = ", ".join(self.labels[:30])
            raise SettingError(f"Give a name of its own to each class, in this order: {known}.")
        classes = Vocabulary(list(map(str, labels)), self._classes.counts)
        rest = self._trained_on, self.tokenizer, self.settings, self.history
        return type(self)(self.scorer, classes, *rest)

    def evaluate(
        self, *inputs: Source, plot: str | Path | None = None, errors: int = 10, **reading: Any
    ) -> dict[str, Any]:
        """Scores on labelled files or corpora, with the `errors` most confident mistakes.

        `plot` names an SVG file for the confusion matrix.
        """
        check_not_negative(errors=errors)
        path = None if plot is None else check_plot_path(plot)
        evaluation = Evaluation(self._classes, self._trained_on, errors)
        for batch, is_prepared in self._batches(inputs, {"label": "label"} | reading):
            if "label" not in batch.column_names:
                raise InputError("That corpus has no labels. Build it with --label FIELD.")
            prepared = batch if is_prepared else self._prepare(batch["text"])
            evaluation.add(batch, prepared["text"], _softmax(self.scorer.scores(prepared)))
        scores = evaluation.result()
        if path is not None:
            path.write_text(confusion_plot(scores["confusion"]), "utf-8")
        return scores

    def _scores(self, texts: Any) -> np.ndarray:
        texts = as_texts(texts)
        step = max(1, len(texts) * _BYTES_AT_ONCE // max(texts.nbytes, 1))
        parts = [texts[start : start + step] for start in range(0, max(len(texts), 1), step)]
        # A network has torch's threads already.
        with Workers(None if len(parts) > 1 and isinstance(self.scorer, Bag) else 1) as workers:
            scores = workers.map(lambda part: self.scorer.scores(self._prepare(part)), parts)
            return np.concatenate(list(scores))

    def _prepare(self, texts: pa.Array) -> pa.RecordBatch:
        batch = self.tokenizer.process(texts)
        if self.scorer.column not in batch.column_names:
            raise SettingError(
                "This model cannot cut raw text, as its corpus came with its tokens and had no "
                "Segment stage. Give it a corpus built in the same way."
            )
        return batch

    def _names(self, scores: np.ndarray) -> list[str]:
        return np.array(self.labels, object)[scores.argmax(axis=1)].tolist()

    def _answers(self, batch: pa.RecordBatch, is_prepared: bool) -> dict[str, list[Any]]:
        scores = self.scorer.scores(batch) if is_prepared else self._scores(batch["text"])
        chances = _softmax(scores).max(axis=1).astype(np.float64).round(4)
        return {"label": self._names(scores), "probability": chances.tolist()}

    def _contents(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, documents = self.scorer.contents()
        assert self._trained_on is not None
        labels = self._classes.to_json()
        return arrays | {"trained_on": self._trained_on}, documents | {"labels": labels}

    @classmethod
    def _from_contents(cls, saved: SavedModel, tokenizer: Tokenizer) -> Self:
        arrays = dict(saved.arrays)
        trained_on = arrays.pop("trained_on")
        kind = resolve_name(_SCORERS.get(saved.settings["arch"], _NETWORK))
        scorer = kind.from_saved(replace(saved, arrays=arrays))
        classes = Vocabulary(**saved.documents["labels"])
        return cls(scorer, classes, trained_on, tokenizer, saved.settings)


def _softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)
