"""Words with their counts."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.columns import TOKENS, as_strings, token_column, token_parts
from pipeline.kernels.jit import kernel
from pipeline.kernels.spans import frozen, spans_of
from pipeline.kernels.words import WordTable
from pipeline.stages.segment.units import CHARACTERS, split_plainly


class Match(NamedTuple):
    word: str
    distance: int
    count: int  # type: ignore[assignment]


def edit_distance(one: Sequence[str], other: Sequence[str]) -> int:
    """The fewest insertions, deletions and replacements between two strings or lists of tokens."""
    from rapidfuzz.distance import Levenshtein

    return Levenshtein.distance(one, other)


class Vocabulary:
    """Distinct words, the commonest first. A word's id is its position; none is reserved.

    `Vocabulary(**vocabulary.to_json())` is a copy.
    """

    def __init__(self, words: Sequence[str], counts: Any) -> None:
        self.words = list(words)
        self.counts = np.asarray(counts, np.int64)

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: str) -> bool:
        return bool(self.lookup([word])[0] >= 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.words, self.counts)

    def to_json(self) -> dict[str, Any]:
        return {"words": self.words, "counts": self.counts.tolist()}

    def lookup(self, words: Any) -> np.ndarray:
        """The id of each string in a list or an Arrow array, or -1."""
        return self._table.find(spans_of(as_strings(words)))

    def closest(self, word: str, top: int = 10, max_distance: int = 2) -> list[Match]:
        """The words within `max_distance` edits of `word`: the nearest, then the commonest."""
        from rapidfuzz import distance, process

        scorer = distance.Levenshtein.distance
        found = process.extract(
            word, self.words, scorer=scorer, limit=top, score_cutoff=max_distance
        )
        return [Match(near, int(edits), int(self.counts[at])) for near, edits, at in found]

    def encode(self, column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The ids of all tokens, or of all characters of a string column, and each row's offset."""
        ids, words, offsets = token_parts(_as_tokens(column))
        return self.lookup(words).take(ids), offsets.astype(np.int64)

    @cached_property
    def _table(self) -> WordTable:
        table = WordTable.of(as_strings(self.words))
        if table.count != len(self):
            raise ValueError("A vocabulary cannot hold a word twice.")
        return table


def _as_tokens(column: pa.Array) -> pa.Array:
    if column.type == TOKENS:
        return column
    if pa.types.is_list(column.type):
        return token_column(spans_of(as_strings(column.values)), column.offsets.to_numpy())
    return token_column(*split_plainly(as_strings(column).fill_null(""), CHARACTERS))


#: Words that may repeat, and for some columns a count of each.
Tally = tuple[pa.Array, dict[str, np.ndarray]]


def tally(batch: pa.RecordBatch, columns: Iterable[str]) -> list[Tally]:
    """Count a batch's words. Columns that share a dictionary share a tally."""
    tallies: list[Tally] = []
    for name in columns:
        column = batch[name]
        if name == "label":
            column = pa.ListArray.from_arrays(
                [0, len(column) - column.null_count], column.drop_null()
            )
        ids, words, _ = token_parts(_as_tokens(column))
        if not tallies or not tallies[-1][0].equals(words):
            tallies.append((words, {}))
        tallies[-1][1][name] = counts = np.zeros(len(words), np.int64)
        _count(frozen(ids), counts)
    return tallies


@kernel
def _count(ids: np.ndarray, counts: np.ndarray) -> None:
    for word in ids:
        counts[np.uint32(word)] += 1


class WordCounter:
    """Sums tallies."""

    def __init__(self) -> None:
        self._table = WordTable()
        self._totals: dict[str, np.ndarray] = {}

    def add(self, tallies: Iterable[Tally]) -> None:
        for words, columns in tallies:
            ids = self._table.add(spans_of(words))
            for name, counts in columns.items():
                np.add.at(self._with_room(name), ids, counts)

    def add_table(self, table: pa.RecordBatch) -> None:
        counts = {name: table[name].to_numpy() for name in table.schema.names[1:]}
        self.add([(table["word"], counts)])

    def table(self) -> pa.RecordBatch:
        """`word` and each column's count, for the words that occur."""
        totals = {name: self._with_room(name)[: self._table.count] for name in self._totals}
        table = pa.record_batch({"word": self._table.words(), **totals})
        return table.filter(sum(totals.values()) > 0) if totals else table

    def _with_room(self, name: str) -> np.ndarray:
        totals = self._totals.get(name, np.zeros(0, np.int64))
        if len(totals) < self._table.count or name not in self._totals:
            totals = self._totals[name] = np.pad(totals, (0, 2 * self._table.count - len(totals)))
        return totals


def select(table: pa.RecordBatch, column: str, min_count: int, max_size: int | None) -> Vocabulary:
    """The vocabulary of one column of a `WordCounter`'s table. Ties go by the words' bytes."""
    if column not in table.schema.names:
        return Vocabulary([], [])
    table = table.filter(pc.greater_equal(table[column], max(min_count, 1)))
    table = table.sort_by([(column, "descending"), ("word", "ascending")])[:max_size]
    return Vocabulary(table["word"].to_pylist(), table[column].to_numpy().copy())
