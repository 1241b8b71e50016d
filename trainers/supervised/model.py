"""What a model that answers for each record offers, whatever the answer is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import pyarrow as pa

from pipeline import Corpus, Tokenizer
from trainers.loading import load
from trainers.saved import Arrays, ModelFolder, SavedModel
from trainers.supervised.inputs import Source, record_batches
from trainers.training import Epoch

Answer = dict[str, Any]
_NOT_KEPT = ("source", "record", "line", "text", "tokens", "terms", "tags", "label")
_SLOW_ROWS = 1000  # At a time for a pretrained model, so that its first answers come soon.


class Supervised(ABC):
    """In `history`, `valid_loss` is the error on held-out records: 1 less accuracy or F1."""

    KIND: ClassVar[str]

    def __init__(
        self, tokenizer: Tokenizer, settings: dict[str, Any], history: Sequence[Epoch] = ()
    ) -> None:
        self.tokenizer, self.settings, self.history = tokenizer, settings, list(history)

    @abstractmethod
    def evaluate(self, *inputs: Source, **reading: Any) -> dict[str, Any]:
        """Scores on files or corpora with gold answers."""

    def predict_files(self, *inputs: Source, **reading: Any) -> Iterator[Answer]:
        """Each record's place, text, kept fields and answer, in order."""
        for batch, is_prepared in self._batches(inputs, reading):
            kept = [n for n in batch.column_names if n not in _NOT_KEPT and reading.get("keep")]
            columns = {n: batch[n].to_pylist() for n in ("record", "line", "text", *kept)}
            columns = {"source": batch["source"].cast(pa.string()).to_pylist()} | columns
            columns |= self._answers(batch, is_prepared)
            rows = zip(*columns.values(), strict=True)
            yield from (dict(zip(columns, row, strict=False)) for row in rows)

    def write(self, folder: ModelFolder) -> None:
        arrays, documents = self._contents()
        documents |= {"tokenizer": self.tokenizer.to_json(), "history": self.history}
        folder.save(self.KIND, self.settings, arrays, **documents)

    @classmethod
    def load(cls, path: str | Path, functions: Sequence[Any] = ()) -> Self:
        """Like `trainers.load`, but refuses any other kind of model."""
        return load(path, functions, kind=cls.KIND)

    @classmethod
    def from_saved(cls, saved: SavedModel, functions: Sequence[Any] = ()) -> Self:
        model = cls._from_contents(
            saved, Tokenizer.from_json(saved.documents["tokenizer"], functions)
        )
        model.history = [Epoch(*epoch) for epoch in saved.documents["history"]]
        return model

    @abstractmethod
    def _answers(self, batch: pa.RecordBatch, is_prepared: bool) -> dict[str, list[Any]]:
        """The columns that `predict_files` adds."""

    @abstractmethod
    def _contents(self) -> tuple[Arrays, dict[str, Any]]:
        """The arrays and the JSON documents to save."""

    @classmethod
    @abstractmethod
    def _from_contents(cls, saved: SavedModel, tokenizer: Tokenizer) -> Self: ...

    def _batches(
        self, inputs: Sequence[Source], reading: dict[str, Any]
    ) -> Iterator[tuple[pa.RecordBatch, bool]]:
        """The records, and whether they have been through the model's own stages already."""
        for batch, corpus in record_batches(inputs, reading):
            is_prepared = False
            if corpus is not None:
                is_prepared = corpus.tokenizer().to_json() == self.tokenizer.to_json()
                batch = batch.select(self._columns(corpus))
            step = _SLOW_ROWS if "pretrained" in self.settings else len(batch)
            yield from ((batch.slice(at, step), is_prepared) for at in range(0, len(batch), step))

    def _columns(self, corpus: Corpus) -> list[str]:
        """Those of a stored corpus that this model may use."""
        return corpus.columns


def one_or_many(texts: Any, answer: Any) -> Any:
    """`answer(texts)`, except that a single string gets a single answer."""
    return answer([texts])[0] if isinstance(texts, str) else answer(texts)
