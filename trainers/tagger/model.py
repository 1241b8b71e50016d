"""A trained tagger, which takes raw text or given tokens."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, Protocol, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from torch import Tensor, nn

from pipeline import Corpus, InputError, TagScheme, Tokenizer
from trainers.batches.sequences import SequenceBatch
from trainers.saved import Arrays, SavedModel
from trainers.supervised.inputs import Source
from trainers.supervised.model import Answer, Supervised, one_or_many
from trainers.supervised.scores import Tally
from trainers.supervised.tokens import Cut, cut_raw, find_spans
from trainers.tagger.cutting import Cutting
from trainers.tagger.reader import Reader
from trainers.tagger.tagset import TagSet


class Scorer(Protocol):
    """The part of a tagger that learns. It takes words as their numbers in a `table` of its own."""

    module: Any

    def table(self, words: list[str]) -> Any: ...

    def loss(self, table: Any, batch: SequenceBatch, classes: Tensor) -> Tensor:
        """Summed over the batch's tokens."""

    def paths(self, table: Any, ids: np.ndarray, offsets: np.ndarray) -> list[list[int]]:
        """The classes of each sentence."""

    def contents(self) -> tuple[Arrays, dict[str, Any]]: ...


class Tagger(Supervised):
    KIND = "tagger"

    def __init__(
        self,
        scorer: Scorer,
        tagset: TagSet,
        cutting: Cutting,
        tokenizer: Tokenizer,
        settings: dict[str, Any],
    ) -> None:
        super().__init__(tokenizer, settings)
        self.scorer, self.tagset, self.cutting = scorer, tagset, cutting

    @property
    def module(self) -> nn.Module:
        """The torch module. Its outputs follow `tagset.classes`."""
        return self.scorer.module

    def predict(self, texts: Any) -> Any:
        """For each raw text: `tokens`, `tags`, the tokens' `spans`, and `entities` if the tags
        mark any. All offsets count characters of the text as it was given."""

        def answer(many: Any) -> list[Answer]:
            cuts = cut_raw(many, self.cutting)
            return self._described(cuts, [cut.tokens for cut in cuts])

        return one_or_many(texts, answer)

    def tag(self, sentences: Iterable[Sequence[str]]) -> list[list[str]]:
        """The tags of sentences that are cut already. Their tokens stay as they are."""
        sentences = list(sentences)
        if any(isinstance(s, str) or not all(isinstance(t, str) for t in s) for s in sentences):
            raise InputError("tag takes a list of lists of tokens. For raw text, use predict.")
        return self._tag(pa.array(sentences, pa.list_(pa.string())), is_prepared=False)

    def evaluate(self, *inputs: Source, **reading: Any) -> dict[str, Any]:
        """Accuracy by token and, for entities, F1 of those whose edges and label are all right."""
        pairs, entities, records = Counter[tuple[str, str]](), Tally(), 0
        gold_tags: set[str] = set()
        for batch, is_prepared in self._batches(inputs, {"as_is": False} | reading):
            if "tags" not in batch.column_names:
                raise InputError("The input has no tags. Use --format conll, tagged or spans.")
            gold_tags.update(batch["tags"].flatten().cast(pa.string()).unique().to_pylist())
            answers, records = self._tag(batch["tokens"], is_prepared), records + len(batch)
            for gold, found in zip(batch["tags"].to_pylist(), answers, strict=True):
                if self.tagset.scheme:
                    entities.add_entities(*map(TagScheme.entities, (gold, found)))
                pairs.update(zip(self.tagset.respell(gold), found, strict=True))
        tags = Tally()
        tags.add_pairs(pairs)
        if not any(map(self.tagset.knows, gold_tags - {"O"} or gold_tags)):
            raise InputError(
                "The input has none of this model's tags. Choose their column with --label."
            )
        sizes = {"records": records, "tokens": tags.gold.total()}
        accuracy = {"accuracy": tags.overall()["recall"]}
        if self.tagset.scheme is None:
            return accuracy | {"macro_f1": tags.macro_f1(), **sizes, "classes": tags.by_class()}
        sizes["entities"] = entities.gold.total()
        return entities.overall() | accuracy | sizes | {"classes": entities.by_class()}

    def _tag(self, tokens: pa.Array, is_prepared: bool) -> list[list[str]]:
        encoded = tokens.flatten().cast(pa.string()).fill_null("").dictionary_encode()
        words = encoded.dictionary
        if not is_prepared:  # As in a build, a token that would vanish stays as it is.
            respelt = self.tokenizer.process(words)["text"]
            words = pc.if_else(pc.equal(respelt, ""), words, respelt)
        table, lengths = self.scorer.table(words.to_pylist()), pc.list_value_length(tokens)
        offsets = np.append(0, np.cumsum(lengths.fill_null(0).to_numpy(), dtype=np.int64))
        paths = self.scorer.paths(table, encoded.indices.to_numpy(), offsets)
        return list(map(self.tagset.spell, paths))

    def _columns(self, corpus: Corpus) -> list[str]:
        """Tokens without tags are a segmenter's, and may be cut unlike the training tokens."""
        return [name for name in corpus.columns if name != "tokens" or "tags" in corpus.columns]

    def _described(self, cuts: list[Cut], sentences: list[list[str]]) -> list[Answer]:
        answers = []
        for (text, spans), tokens, tags in zip(cuts, sentences, self.tag(sentences), strict=True):
            answer: Answer = {"tokens": tokens, "tags": tags, "spans": spans}
            if self.tagset.scheme:
                found = [(spans[a][0], spans[b - 1][1], c) for a, b, c in TagScheme.entities(tags)]
                answer["entities"] = [
                    {"start": start, "end": end, "label": label, "text": text[start:end]}
                    for start, end, label in found
                ]
            answers.append(answer)
        return answers

    def _answers(self, batch: pa.RecordBatch, is_prepared: bool) -> dict[str, list[Any]]:
        if "tokens" in batch.column_names:
            sentences = batch["tokens"].to_pylist()
            pairs = zip(batch["text"].to_pylist(), sentences, strict=True)
            cuts = [Cut(text, find_spans(text, tokens)) for text, tokens in pairs]
            answers = self._described(cuts, sentences)
        else:
            answers = self.predict(batch["text"])
        return {name: [answer[name] for answer in answers] for name in answers[0]}

    def _contents(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, documents = self.scorer.contents()
        return arrays, documents | {"labels": asdict(self.tagset), "cutting": asdict(self.cutting)}

    @classmethod
    def _from_contents(cls, saved: SavedModel, tokenizer: Tokenizer) -> Self:
        labels, cutting = saved.documents["labels"], Cutting(**saved.documents["cutting"])
        tagset = TagSet(labels["classes"], labels["scheme"] and TagScheme(*labels["scheme"]))
        scorer: Scorer
        if "pretrained" in saved.settings:
            from trainers.pretrained.tagger import PieceTagger

            scorer = PieceTagger.from_saved(saved, tagset.legal)
        else:
            scorer = Reader.from_saved(saved, tagset.legal)
        return cls(scorer, tagset, cutting, tokenizer, saved.settings)
