"""A trained translator."""

import copy
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from pipeline import InputError, SettingError, Tokenizer, Vocabulary
from trainers.generator.text import Codec
from trainers.saved import Arrays, SavedModel
from trainers.supervised.model import Answer, Source, Supervised, one_or_many
from trainers.supervised.padding import padded_batches
from trainers.supervised.tokens import as_texts
from trainers.training.autograd import to_arrays, to_tensors
from trainers.training.checks import pick
from trainers.training.hardware import seeded
from trainers.translator import bleu
from trainers.translator.network import Network, Shape
from trainers.translator.pieces import cut, sentences_of
from trainers.translator.search import search
from trainers.translator.sides import SOURCE_COLUMNS, SourceSide, TargetSide

BEAM, MAX_BEAM = 5, 100
_LANES_AT_ONCE = 1024

Tokens = tuple[str, ...]


class Alignment(NamedTuple):
    """`weights[i, j]` is how much the model looked at `source[j]` when it wrote `target[i]`."""

    translation: str
    source: list[str]
    target: list[str]
    weights: np.ndarray


class Translator(Supervised):
    """`beam` is how many translations the search keeps; 1 is greedy.

    In `history`, `valid_loss` is 1 less a hundredth of the BLEU of greedy search.
    """

    KIND = "translator"

    def __init__(
        self, source: SourceSide, target: TargetSide, tokenizer: Tokenizer, settings: dict[str, Any]
    ) -> None:
        super().__init__(tokenizer, settings)
        self.source, self.target, self._beam = source, target, BEAM
        with seeded(torch.device("cpu"), settings["seed"]):
            shape = pick(Shape, settings)
            self.module = Network(shape, source.special.unknown + 1, target.special.end + 1).eval()
        counts = self.target_counts()
        self.module.bias.data = (counts / counts.sum()).log()  # It starts as the unigram model.
        self._codec = Codec(settings["target_unit"], target.vocabulary, tokenizer)

    def predict(self, texts: Any, beam: int = BEAM) -> Any:
        """The translation of one string, or of each in a list."""
        model = self._with_beam(beam)
        return one_or_many(texts, lambda many: model._translate(self._prepare(many)))

    def predict_files(self, *inputs: Source, beam: int = BEAM, **reading: Any) -> Iterator[Answer]:
        return Supervised.predict_files(self._with_beam(beam), *inputs, **reading)

    def evaluate(self, *inputs: Source, beam: int = BEAM, **reading: Any) -> dict[str, Any]:
        """BLEU on sentence pairs. Those without a target are counted apart."""
        model, records = self._with_beam(beam), 0
        sources, translations, references = [], [], []
        for batch, is_prepared in self._batches(inputs, reading):
            if "target" not in batch.column_names:
                raise SettingError("There are no translations to compare with. Name the --target.")
            records += len(batch)
            batch = batch if is_prepared else self._prepare(batch["text"], target=batch["target"])
            batch = batch.filter(pc.not_equal(batch["target"], ""))
            sources += batch["text"].to_pylist()
            references += batch["target"].to_pylist()
            translations += model._translate(batch)
        if not sources:
            raise InputError("No record has a target, so there is nothing to compare with.")
        scores = bleu.score(sources, translations, references, self.settings["script"])
        return scores | {"beam": beam, "without_target": records - len(sources)}

    def attention(
        self,
        text: str,
        plot: str | Path | None = None,
        *,
        beam: int = BEAM,
        font: str | Path | None = None,
    ) -> Alignment:
        """Translate one sentence and say where the model looked. `plot` is a file to draw it in."""
        (pieces,) = self._pieces(self._prepare([text]))
        tokens, most = list(chain(*pieces)), self.settings["max_length"]
        if not 0 < len(tokens) <= most:
            raise InputError(f"Give a sentence of 1 to {most} tokens, not {len(tokens):,}.")
        found = self._with_beam(beam)._search(pieces)
        weights = torch.block_diag(*map(self._weights, pieces, found)).numpy(force=True)
        spelt = [self.target.vocabulary.words[token] for token in chain(*found)]
        if plot is not None:
            from trainers.translator.plot import draw_attention

            draw_attention(plot, tokens, spelt, weights, font)
        return Alignment(self._join(found), tokens, spelt, weights)

    def target_counts(self) -> Tensor:
        """How often each id is to be written in an epoch, and at least once."""
        return torch.tensor([*self.target.vocabulary.counts, 1, self.settings["pairs"]])

    def _with_beam(self, beam: int) -> Self:
        if not 1 <= beam <= MAX_BEAM:
            raise SettingError(f"beam must be from 1 to {MAX_BEAM}, not {beam}.")
        model = copy.copy(self)
        model._beam = beam
        return model

    def _prepare(self, texts: Any, **others: Any) -> pa.RecordBatch:
        columns = {name: as_texts(each) for name, each in {"text": texts, **others}.items()}
        return self.tokenizer.process_batch(pa.record_batch(columns))

    def _pieces(self, batch: pa.RecordBatch) -> list[list[Tokens]]:
        """For each prepared record, the runs of tokens to translate one by one."""
        column = SOURCE_COLUMNS[self.settings["source_unit"]]
        if column not in batch.column_names:
            raise SettingError(
                "This model cannot cut raw text into words, as its corpus came with its tokens. "
                "Give it a corpus built in the same way."
            )
        longest, by_sentence = self.settings["longest"], self.settings["by_sentence"]
        records = (tokens or () for tokens in batch[column].to_pylist())
        return [
            cut(tokens, sentences if by_sentence or len(tokens) > longest else [], longest)
            for tokens, sentences in zip(records, sentences_of(batch["text"]), strict=True)
        ]

    def _translate(self, batch: pa.RecordBatch) -> list[str]:
        pieces = self._pieces(batch)
        distinct = list(dict.fromkeys(chain.from_iterable(pieces)))
        found = dict(zip(distinct, self._search(distinct), strict=True))
        return [self._join([found[piece] for piece in own]) for own in pieces]

    @torch.no_grad()
    def _search(self, sentences: Sequence[Tokens]) -> list[list[int]]:
        kinds: dict[str, int] = {}
        ids = np.array([kinds.setdefault(t, len(kinds)) for t in chain(*sentences)], np.int64)
        offsets, table = np.cumsum([0, *map(len, sentences)]), self.source.rows(list(kinds))
        results: dict[int, list[int]] = {}
        step = _LANES_AT_ONCE // self._beam
        for batch in padded_batches(ids, offsets, 0):
            for at in range(0, len(batch[0]), step):
                numbers, padded, lengths = (part[at : at + step] for part in batch)
                rows = table[padded[:, : lengths.max()]]
                source = self.module.encode(self._tensor(rows), self._tensor(lengths))
                limits = self._tensor(10 + 2 * self.settings["length_ratio"] * lengths)
                found = search(self.module, source, limits, self.target.special, self._beam)
                results.update(zip(numbers.tolist(), found, strict=True))
        return [results[number] for number in range(len(sentences))]

    @torch.no_grad()
    def _weights(self, tokens: Tokens, ids: list[int]) -> Tensor:
        rows, written = self.source.rows(tokens), [self.target.special.end, *ids[:-1]]
        source = self.module.encode(self._tensor(rows[None]), self._tensor([len(rows)]))
        decoded = self.module.decode(self._tensor([written]), source, self.module.start(1))
        return torch.cat(decoded.attention).mean(dim=(0, 1))

    def _join(self, pieces: list[list[int]]) -> str:
        gap = " " if self.settings["script"] == "spaced" else ""
        return gap.join(self._codec.decode("", ids).strip() for ids in pieces)

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=torch.int64, device=self.module.bias.device)

    def _answers(self, batch: pa.RecordBatch, is_prepared: bool) -> dict[str, list[Any]]:
        prepared = batch if is_prepared else self._prepare(batch["text"])
        return {"translation": self._translate(prepared)}

    def _contents(self) -> tuple[Arrays, dict[str, Any]]:
        sides = {"source": self.source, "target": self.target}
        documents = {name: side.vocabulary.to_json() for name, side in sides.items()}
        return to_arrays(self.module.state_dict()), documents

    @classmethod
    def _from_contents(cls, saved: SavedModel, tokenizer: Tokenizer) -> Self:
        source = SourceSide(Vocabulary(**saved.documents["source"]))
        target = TargetSide(Vocabulary(**saved.documents["target"]), saved.settings["simplify"])
        model = cls(source, target, tokenizer, saved.settings)
        model.module.load_state_dict(to_tensors(saved.arrays))
        return model
