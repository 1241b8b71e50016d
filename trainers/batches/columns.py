"""Any range of a corpus's rows or tokens, as vocabulary ids."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline import Corpus, CorpusError, SettingError, Vocabulary, kernel
from trainers.batches.scratch import Scratch

IGNORE = -100  # The target that torch's losses skip.
_STRINGS = ("text", "target")


class SpecialIds(NamedTuple):
    """Reserved ids follow the words, so a word has the same id in every batch and model."""

    unknown: int
    end: int
    pad: int

    @classmethod
    def after(cls, vocabulary: Vocabulary) -> "SpecialIds":
        return cls(*range(len(vocabulary), len(vocabulary) + 3))


class Records(NamedTuple):
    """Record `i` is `ids[starts[i]:stops[i]]`, and comes from corpus row `rows[i]`."""

    ids: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    rows: np.ndarray


class Span(NamedTuple):
    """Tokens with an end mark after each record, and the corpus row of each."""

    ids: np.ndarray
    rows: np.ndarray


class _Encoded(NamedTuple):
    """The whole column, with an end mark after each record. `is_done` flags each stored batch."""

    starts: np.ndarray
    rows: np.ndarray
    ids: np.ndarray
    is_done: np.ndarray


class EncodedColumn:
    """A column of tokens, `text` or `target` as characters, or `label` as one token a row.

    A stored batch is turned into ids when it is first needed. Its ids have a fixed place and
    value, so threads and forked workers share the work without a lock.
    """

    def __init__(self, corpus: Corpus, name: str, vocabulary: Vocabulary | None = None) -> None:
        if name not in corpus.columns:
            raise SettingError(
                f"The corpus has no column '{name}'. It has: {', '.join(corpus.columns)}."
            )
        kind = corpus.schema.field(name).type
        if name not in (*_STRINGS, "label") and not pa.types.is_list(kind):
            raise SettingError(f"The column '{name}' holds {kind}, not tokens.")
        self.corpus, self.name = corpus, name
        self.vocabulary = corpus.vocabulary(name) if vocabulary is None else vocabulary
        self.special = SpecialIds.after(self.vocabulary)
        self._row_starts = _starts(corpus.index.rows)
        self._position_starts = _starts(self._token_counts() + corpus.index.rows)
        #: The number of tokens and end marks.
        self.positions = int(self._position_starts[-1])
        self._scratch = self._make_scratch()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_scratch": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._scratch = self._make_scratch()

    def records(self, ranges: list[tuple[int, int]]) -> Records:
        """These ranges of rows, one after another."""
        encoded = _Encoded(*self._scratch.arrays())
        parts = [(a, b) for _, a, b in self._locate(ranges, self._row_starts, encoded)]
        starts, stops, rows = (
            np.concatenate([array[first:last] for first, last in parts])
            for array in (encoded.starts, encoded.starts[1:], encoded.rows)
        )
        return Records(encoded.ids, starts, stops - 1, rows)

    def span(self, ranges: list[tuple[int, int]]) -> Span:
        """These ranges of positions, one after another. The corpus wraps round at both ends."""
        encoded = _Encoded(*self._scratch.arrays())
        size = sum(stop - start for start, stop in ranges)
        span, filled = Span(np.empty(size, np.int32), np.empty(size, np.int64)), 0
        for number, start, stop in self._locate(ranges, self._position_starts, encoded):
            first, last = self._row_starts[number : number + 2]
            record = first + encoded.starts[first:last].searchsorted(start, "right") - 1
            target = (array[filled : filled + stop - start] for array in span)
            _copy_span(encoded.ids[start:stop], encoded.rows[record:], self.special.end, *target)
            filled += stop - start
        return span

    def _token_counts(self) -> np.ndarray:
        """In each stored batch."""
        index = self.corpus.index
        if self.name in ("tokens", "terms", "label"):
            return getattr(index, "rows" if self.name == "label" else self.name)
        length = pc.utf8_length if self.name in _STRINGS else pc.list_value_length
        columns = map(self._read, range(len(index.rows)))
        return np.array([pc.sum(length(each), min_count=0).as_py() for each in columns], np.int64)

    def _make_scratch(self) -> Scratch:
        rows, batches = int(self._row_starts[-1]), len(self._row_starts) - 1
        return Scratch(
            (np.int64, rows + 1), (np.int64, rows), (np.int32, self.positions), (np.bool_, batches)
        )

    def _locate(
        self, ranges: Iterable[tuple[int, int]], starts: np.ndarray, encoded: _Encoded
    ) -> Iterator[tuple[int, int, int]]:
        """Cut ranges at the edges of stored batches, and see that those are encoded."""
        total = int(starts[-1])
        for start, stop in ranges:
            while start < stop:
                first = start % total
                number = int(starts.searchsorted(first, "right")) - 1
                last = min(first + stop - start, starts.item(number + 1))
                if not encoded.is_done[number]:
                    self._encode(number)
                yield number, first, last
                start += last - first

    def _encode(self, number: int) -> None:
        column = self._read(number)
        if self.name == "label":
            tokens = self.vocabulary.lookup(column.fill_null(""))
            tokens[column.is_null().to_numpy(zero_copy_only=False)] = -1
            offsets = np.arange(len(column) + 1)
        else:
            tokens, offsets = self.vocabulary.encode(column)
        encoded = _Encoded(*self._scratch.arrays())  # Its own mapping, which ends with this call.
        first, last = self._row_starts[number : number + 2]
        start, stop = self._position_starts[number : number + 2]
        if offsets[-1] - offsets[0] + len(column) != stop - start:
            raise CorpusError(f"{self.corpus.path} does not match its index. Build it again.")
        _add_marks(tokens, offsets, self.special.unknown, self.special.end, encoded.ids[start:stop])
        encoded.starts[first : last + 1] = start + offsets - offsets[0] + np.arange(len(offsets))
        encoded.rows[first:last] = self.corpus.row_numbers(number)
        encoded.is_done[number] = True

    def _read(self, number: int) -> pa.Array:
        return self.corpus.read_batch(number, [self.name]).column(self.name)


def _starts(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate(([0], np.cumsum(sizes, dtype=np.int64)))


@kernel
def _add_marks(
    tokens: np.ndarray, offsets: np.ndarray, unknown: int, mark: int, ids: np.ndarray
) -> None:
    """Copy `tokens` to `ids`, with `mark` after each record and `unknown` in place of -1."""
    filled = np.uint64(0)
    for record in range(len(offsets) - 1):
        for token in tokens[offsets[record] : offsets[record + 1]]:
            ids[filled] = unknown if token < 0 else token
            filled += np.uint64(1)
        ids[filled] = mark
        filled += np.uint64(1)


@kernel
def _copy_span(
    source: np.ndarray, record_rows: np.ndarray, mark: int, ids: np.ndarray, rows: np.ndarray
) -> None:
    record = np.uint64(0)
    for at in range(len(source)):
        ids[at], rows[at] = source[at], record_rows[record]
        record += np.uint64(source[at] == mark)
