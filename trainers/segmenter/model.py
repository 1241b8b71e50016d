"""A trained segmenter, as a saved model."""

from collections.abc import Sequence
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from pipeline import Normalize, Segment, Tokenizer, score_segmenter
from trainers.saved import Arrays, SavedModel
from trainers.segmenter.gold import checked_gold
from trainers.supervised.inputs import Source
from trainers.supervised.model import Supervised, one_or_many
from trainers.supervised.tokens import Span, as_texts, cut_raw
from trainers.training import Epoch
from trainers.training.holdout import as_corpus


class Segmenter(Supervised):
    """`stage` is the pipeline's stage. It is what `Segment(folder)` gives, without torch."""

    KIND = "segmenter"

    def __init__(
        self,
        weights: str,
        tokenizer: Tokenizer,
        settings: dict[str, Any],
        history: Sequence[Epoch] = (),
    ) -> None:
        super().__init__(tokenizer, settings, history)
        self.stage = Segment("trained", model=weights)

    def predict(self, texts: Any) -> Any:
        """The words of each raw text, spelt as they are there."""
        return one_or_many(texts, self._words)

    def evaluate(self, *inputs: Source, **reading: Any) -> dict[str, Any]:
        """Word precision, recall and F1 on gold words."""
        corpora = map(as_corpus, inputs)
        gold = [s if c is None else checked_gold(c) for s, c in zip(inputs, corpora, strict=True)]
        return score_segmenter(self.stage, *gold, **reading)

    def _words(self, texts: Any) -> list[list[str]]:
        texts = as_texts(texts)
        # Most text is normal already, and then needs no offsets.
        is_normal = pc.equal(Normalize().rewrite(texts), texts)
        plain = iter(self.stage.cut_batch(texts.filter(is_normal)).to_pylist())
        traced = iter(cut_raw(texts.filter(pc.invert(is_normal)), self._spans))
        return [next(plain) if normal else next(traced).tokens for normal in is_normal.to_pylist()]

    def _spans(self, texts: pa.Array) -> list[list[Span]]:
        return list(map(self.stage.spans, texts.to_pylist()))

    def _answers(self, batch: pa.RecordBatch, is_prepared: bool) -> dict[str, list[Any]]:
        return {"tokens": self._words(batch["text"])}

    def _contents(self) -> tuple[Arrays, dict[str, Any]]:
        return {}, {"segmenter": {"weights": self.stage.model}}

    @classmethod
    def _from_contents(cls, saved: SavedModel, tokenizer: Tokenizer) -> Self:
        return cls(saved.documents["segmenter"]["weights"], tokenizer, saved.settings)
