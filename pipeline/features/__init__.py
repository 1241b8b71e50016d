"""Records as sparse vectors: one-hot, bag of words, n-grams and TF-IDF."""

import json
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.engine.workers import Workers
from pipeline.errors import SettingError
from pipeline.features.ngrams import Ngrams
from pipeline.features.rows import count_rows, largest, weigh_rows
from pipeline.settings import check_choice
from pipeline.stages.functions import Functions
from pipeline.store.corpus import Corpus
from pipeline.store.exporting import Destination, writing

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

WEIGHTINGS = ("tfidf", "count", "binary")


class Features:
    """Learns which n-grams a corpus has, and turns records into rows.

    `tfidf` is scikit-learn's default: count times `ln((1 + n) / (1 + df)) + 1`, in rows of unit
    length. A feature needs `min_records` records; `max_size` keeps those that most records have.
    `column` is a token column, or `text` for characters.
    """

    def __init__(
        self,
        corpus: Corpus,
        weighting: str = "tfidf",
        *,
        ngrams: int | tuple[int, int] = 1,
        column: str | None = None,
        min_records: int = 1,
        max_size: int | None = None,
    ) -> None:
        check_choice("weighting", weighting, WEIGHTINGS)
        shortest, longest = (1, ngrams) if isinstance(ngrams, int) else ngrams
        if not 1 <= shortest <= longest <= 20:
            raise SettingError(f"ngrams must lie within 1 and 20, as 2 or (2, 3) do; not {ngrams}.")
        if max_size is not None and max_size < 1:
            raise SettingError(f"max_size must be 1 or more, not {max_size}.")
        self.corpus, self.weighting = corpus, weighting
        self.column = column or corpus.word_column
        if self.column in corpus.columns:
            check_choice("column", self.column, _text_columns(corpus.schema))
        self.vocabulary = corpus.vocabulary(self.column, min_count=min_records)
        self._ngrams = Ngrams(len(self.vocabulary), shortest, longest)
        records = self._count_records()
        chosen = np.flatnonzero(records >= max(min_records, 1))
        if not len(chosen):
            raise SettingError(
                f"No n-gram is in {min_records} records. Lower min_records or ngrams."
            )
        names = self._ngrams.names(chosen, self.vocabulary.words, " " * (self.column != "text"))
        order = pc.sort_indices(names).to_numpy()
        if max_size is not None:
            order = order[np.sort(np.argsort(-records[chosen[order]], kind="stable")[:max_size])]
        self._names = names.take(order)
        self._feature_of = np.full(len(records) + 1, -1, np.int32)  # Key -1 finds the last.
        self._feature_of[chosen[order]] = np.arange(len(order))
        self.idf = np.log((1 + len(corpus)) / (1 + records[chosen[order]])) + 1

    def __len__(self) -> int:
        return len(self._names)

    @cached_property
    def names(self) -> list[str]:
        """What each column of the matrix stands for, in code point order."""
        return self._names.to_pylist()

    def matrix(self, corpus: Corpus | None = None) -> "csr_matrix":
        """A row for each record of the corpus that was learnt, or of another."""
        return self._stacked(list(self.batches(corpus)))

    def save(self, out: Destination) -> None:
        """Write `matrix` for `scipy.sparse.load_npz`. `numpy.load(out)["names"]` is a JSON list."""
        rows = self.matrix()
        arrays = {name: getattr(rows, name) for name in ("data", "indices", "indptr", "shape")}
        with writing(out) as file:
            np.savez(file, format=b"csr", names=json.dumps(self.names).encode(), **arrays)

    def batches(self, corpus: Corpus | None = None) -> Iterator["csr_matrix"]:
        """`matrix`, some thousands of rows at a time."""
        source = self.corpus if corpus is None else corpus
        with Workers(None) as workers:
            yield from workers.map(self._of_batch, source.batches([self.column]))

    def transform(self, texts: Any, functions: Functions = ()) -> "csr_matrix":
        """A row for each raw text, which is prepared as the corpus was."""
        return self._of_batch(self.corpus.tokenizer(functions).process(texts))

    def keywords(
        self, top: int = 5, corpus: Corpus | None = None
    ) -> Iterator[list[tuple[str, float]]]:
        """For each record, its `top` features with their weights, the heaviest first."""
        for rows in self.batches(corpus):
            places, offsets = largest(rows, top)
            names = self._names.take(rows.indices[places]).to_pylist()
            pairs = list(zip(names, rows.data[places].tolist(), strict=True))
            yield from (pairs[start:end] for start, end in pairwise(offsets.tolist()))

    def one_hot(self, tokens: Any) -> "csr_matrix":
        """A row for each token, with a 1 in its column. An unknown token's row is empty."""
        ids = self.vocabulary.lookup(tokens)
        return self.weigh(ids, np.arange(len(ids) + 1)).sign()

    def weigh(self, ids: np.ndarray, offsets: np.ndarray) -> "csr_matrix":
        """The rows for records of `vocabulary` ids. An id outside it is an unknown word."""
        keys, offsets = self._ngrams.keys(ids, offsets)
        indices, counts, offsets = count_rows(keys, offsets, self._feature_of)
        if self.weighting == "tfidf":
            weigh_rows(indices, counts, offsets, self.idf)
        elif self.weighting == "binary":
            counts[:] = 1
        return _sparse().csr_matrix((counts, indices, offsets), (len(offsets) - 1, len(self)))

    def _of_batch(self, batch: pa.RecordBatch) -> "csr_matrix":
        return self.weigh(*self.vocabulary.encode(batch[self.column]))

    def _stacked(self, parts: list["csr_matrix"]) -> "csr_matrix":
        return _sparse().vstack(parts, "csr") if parts else _sparse().csr_matrix((0, len(self)))

    def _count_records(self) -> np.ndarray:
        """For each key, the number of records that hold it."""
        with Workers(None) as workers:
            batches = self.corpus.batches([self.column])
            for ids, offsets in workers.map(
                lambda batch: self.vocabulary.encode(batch[0]), batches
            ):
                self._ngrams.learn(ids, offsets)
        return self._ngrams.records


def _text_columns(schema: pa.Schema) -> list[str]:
    return [
        field.name
        for field in schema
        if pa.types.is_list(field.type) or (field.type == pa.string() and field.name != "label")
    ]


def _sparse() -> Any:
    from scipy import sparse  # Slow to import, and most runs never need it.

    return sparse
