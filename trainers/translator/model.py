"""A trained translator."""

import copy
import warnings
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from pipeline import CorpusWarning, InputError, SettingError, Tokenizer, Vocabulary
from trainers.generator.text import Codec
from trainers.saved import Arrays, SavedModel
from trainers.supervised.inputs import Source
from trainers.supervised.model import Answer, Supervised, one_or_many
from trainers.supervised.padding import padded_batches
from trainers.supervised.tokens import as_texts
from trainers.training.autograd import to_arrays, to_tensors
from trainers.training.checks import pick
from trainers.training.hardware import seeded
from trainers.translator import bleu
from trainers.translator.network import Network, Shape
from trainers.translator.pieces import Piece, Tokens, cut, sentences_of
from trainers.translator.search import search
from trainers.translator.sides import SOURCE_COLUMNS, SourceSide, TargetSide

BEAM, MAX_BEAM = 5, 100
_LANES_AT_ONCE = 1024

#: The ids of each piece's translation.
Found = dict[Tokens, list[int]]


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
        tokens = [token for piece in pieces for token in piece.tokens]
        most = self.settings["max_length"]
        if not 0 < len(tokens) <= most:
            raise InputError(f"Give a sentence of 1 to {most} tokens, not {len(tokens):,}.")
        found = self._with_beam(beam)._find(pieces)
        written, blocks = zip(*(self._align(piece.tokens, found) for piece in pieces), strict=True)
        spelt, weights = list(chain(*written)), torch.block_diag(*blocks).numpy()
        if plot is not None:
            from trainers.translator.plot import draw_attention

            draw_attention(plot, tokens, spelt, weights, font)
        return Alignment(self._join(pieces, found), tokens, spelt, weights)

    def target_counts(self) -> Tensor:
        """How often each id is to be written in an epoch, and at least once."""
        return torch.tensor([*self.target.vocabulary.counts, 1, self.settings["pairs"]])

    def _with_beam(self, beam: int) -> Self:
        if beam not in range(1, MAX_BEAM + 1):
            raise SettingError(f"beam must be from 1 to {MAX_BEAM}, not {beam}.")
        model = copy.copy(self)
        model._beam = int(beam)
        return model

    def _prepare(self, texts: Any, **others: Any) -> pa.RecordBatch:
        columns = {name: as_texts(each) for name, each in {"text": texts, **others}.items()}
        return self.tokenizer.process_batch(pa.record_batch(columns))

    def _pieces(self, batch: pa.RecordBatch) -> list[list[Piece]]:
        """For each prepared record, the runs of tokens to translate one by one."""
        column = SOURCE_COLUMNS[self.settings["source_unit"]]
        if column not in batch.column_names:
            raise SettingError(
                "This model cannot cut raw text into words, as its corpus came with its tokens. "
                "Give it a corpus built in the same way."
            )
        longest, by_sentence = self.settings["longest"], self.settings["by_sentence"]
        records = (tokens or () for tokens in batch[column].to_pylist())
        texts = batch["text"]
        return [
            cut(text, tokens, sentences if by_sentence or len(tokens) > longest else [], longest)
            for text, tokens, sentences in zip(
                texts.to_pylist(), records, sentences_of(texts), strict=True
            )
        ]

    def _translate(self, batch: pa.RecordBatch) -> list[str]:
        pieces = self._pieces(batch)
        found = self._find(list(chain.from_iterable(pieces)))
        return [self._join(own, found) for own in pieces]

    def _find(self, pieces: list[Piece]) -> Found:
        """A piece without a known word gets no ids, as the model would make a sentence up."""
        distinct = list(dict.fromkeys(piece.tokens for piece in pieces))
        readable = self.source.readable(distinct)
        if 2 * len(readable) < len(distinct):
            warnings.warn(
                "The model knows no word of most of these sentences, and leaves those as they are. "
                "Are they in the language that it translates from?",
                CorpusWarning,
                stacklevel=2,
            )
        return dict(zip(readable, self._search(readable), strict=True))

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
    def _align(self, tokens: Tokens, found: Found) -> tuple[Sequence[str], Tensor]:
        """The tokens of a piece's translation, and their attention."""
        if (ids := found.get(tokens)) is None:
            return tokens, torch.eye(len(tokens))
        rows, written = self.source.rows(tokens), [self.target.special.end, *ids[:-1]]
        source = self.module.encode(self._tensor(rows[None]), self._tensor([len(rows)]))
        decoded = self.module.decode(self._tensor([written]), source, self.module.start(1))
        return list(map(self._codec.spell, ids)), torch.cat(decoded.attention).mean((0, 1)).cpu()

    def _join(self, pieces: list[Piece], found: Found) -> str:
        parts, usual_gap = [], " " if self.settings["script"] == "spaced" else ""
        for tokens, text, gap in pieces:
            if tokens in found:
                text = self._codec.decode("", found[tokens]).strip()
                gap = gap if "\n" in gap else usual_gap
            parts += [gap, text]
        return "".join(parts[1:])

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
