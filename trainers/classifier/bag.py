"""The bag classifier: a weighted sum of one row of class scores for each n-gram."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline import Vocabulary, inline, kernel, prefetch
from trainers.classifier.ngrams import Bags, Ids, hash_ngrams, weigh
from trainers.saved import Arrays, SavedModel

if TYPE_CHECKING:
    from torch import nn

_BIAS_INPUT = 0.1  # Small, as the bias is in every record and would learn too fast.
_VECTOR_INPUT = 0.5


@dataclass
class Alphabet:
    """The words and characters that a bag knows, in lower case, and how they make n-grams."""

    #: The column of words, or None to use characters alone.
    column: str | None
    words: Vocabulary
    characters: Vocabulary
    longest: tuple[int, int]
    buckets: int

    def encode(self, batch: pa.RecordBatch) -> tuple[Ids, Ids]:
        words = characters = Ids.none(len(batch))
        if self.column:
            column = batch[self.column]
            lowered = pc.utf8_lower(column.values.dictionary)
            values = pa.DictionaryArray.from_arrays(column.values.indices, lowered, safe=False)
            words = Ids.of(*self.words.encode(pa.ListArray.from_arrays(column.offsets, values)))
        if self.longest[1]:
            characters = Ids.of(*self.characters.encode(pc.utf8_lower(batch["text"])))
        return words, characters

    def hashes(self, words: Ids, characters: Ids) -> tuple[np.ndarray, np.ndarray]:
        return hash_ngrams(words, characters, self.longest, self.buckets)


@dataclass
class Bag:
    """Row `i` of `table` scores the n-grams that hash to `hashes[i]`, and counts `scales[i]`.

    More rows follow: one for each dimension of the mean of `vectors`, and the bias.
    """

    alphabet: Alphabet
    hashes: np.ndarray
    scales: np.ndarray
    #: A row for each of the alphabet's words. Without word vectors the rows have no columns.
    vectors: np.ndarray
    table: np.ndarray

    @property
    def column(self) -> str:
        return self.alphabet.column or "text"

    def scores(self, batch: pa.RecordBatch) -> np.ndarray:
        return self.scores_of(self.bags(batch))

    def scores_of(self, bags: Bags) -> np.ndarray:
        scores = np.zeros((len(bags.offsets) - 1, self.table.shape[1]), np.float32)
        _score(bags, self.table, scores)
        return scores

    def bags(self, batch: pa.RecordBatch) -> Bags:
        """The ids, offsets and weights of prepared records, for `module`."""
        words, characters = self.alphabet.encode(batch)
        return self.weigh(words, *self.alphabet.hashes(words, characters))

    def weigh(self, words: Ids, hashes: np.ndarray, offsets: np.ndarray) -> Bags:
        dense = np.zeros((len(offsets) - 1, self.vectors.shape[1] + 1), np.float32)
        if self.vectors.shape[1]:
            _add_vectors(words, self.vectors, dense)
            dense *= _VECTOR_INPUT / np.linalg.norm(dense, axis=1, keepdims=True).clip(1e-9)
        dense[:, -1] = _BIAS_INPUT
        return weigh(self.rows.take(hashes), offsets, self.scales, dense)

    @property
    def module(self) -> "nn.EmbeddingBag":
        """The same model in torch, on the same memory."""
        import torch

        return torch.nn.EmbeddingBag.from_pretrained(
            torch.from_numpy(self.table), freeze=False, mode="sum", include_last_offset=True
        )

    def contents(self) -> tuple[Arrays, dict[str, Any]]:
        arrays = {name: getattr(self, name) for name in ("hashes", "scales", "vectors", "table")}
        alphabet = vars(self.alphabet) | {
            "words": self.alphabet.words.words,
            "characters": self.alphabet.characters.words,
        }
        return arrays, {"vocabulary": alphabet}

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        stored = saved.documents["vocabulary"]
        words, characters = (Vocabulary(stored[name], ()) for name in ("words", "characters"))
        longest = tuple(stored["longest"])
        alphabet = Alphabet(stored["column"], words, characters, longest, stored["buckets"])
        return cls(alphabet, **saved.arrays)

    @cached_property
    def rows(self) -> np.ndarray:
        """The row of each hash, or -1."""
        rows = np.full(self.alphabet.buckets, -1, np.int32)
        rows[self.hashes] = np.arange(len(self.hashes))
        return rows


@inline
def add_row(table: np.ndarray, bags: Bags, at: int, weight: float, scores: np.ndarray) -> None:
    prefetch(table, table.shape[1] * bags.ids[min(at + 12, len(bags.ids) - 1)])
    row = np.uint32(bags.ids[at])
    for label in range(table.shape[1]):
        scores[label] += weight * table[row, label]


@kernel
def _score(bags: Bags, table: np.ndarray, scores: np.ndarray) -> None:
    for record in range(len(scores)):
        for at in range(bags.offsets[record], bags.offsets[record + 1]):
            add_row(table, bags, at, bags.weights[at], scores[record])


@kernel
def _add_vectors(words: Ids, vectors: np.ndarray, sums: np.ndarray) -> None:
    for record in range(len(sums)):
        for word in words.ids[words.starts[record] : words.stops[record]]:
            for column in range(vectors.shape[1] if word >= 0 else 0):
                sums[record, column] += vectors[word, column]
