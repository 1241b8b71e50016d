"""Any range of a corpus's rows or tokens, as vocabulary ids."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline import Corpus, SettingError, Vocabulary, kernel

IGNORE = -100  # The target that torch's losses skip.
CACHE_BYTES = 64 << 20


class SpecialIds(NamedTuple):
    """Reserved ids follow the words, so a word has the same id in every batch and model."""

    unknown: int
    end: int
    pad: int

    @classmethod
    def after(cls, vocabulary: Vocabulary) -> "SpecialIds":
        return cls(*range(len(vocabulary), len(vocabulary) + 3))


class Records(NamedTuple):
    """Record `i` is `ids[offsets[i]:offsets[i + 1]]`, and comes from corpus row `rows[i]`."""

    ids: np.ndarray
    offsets: np.ndarray
    rows: np.ndarray


class Span(NamedTuple):
    """Tokens with an end mark after each record, and the corpus row of each."""

    ids: np.ndarray
    rows: np.ndarray


class _Stored(NamedTuple):
    """One stored batch. Its token `i` has the id `table[codes[i]]`, if a table was made."""

    rows: np.ndarray
    offsets: np.ndarray
    values: pa.Array
    codes: np.ndarray | None = None
    table: np.ndarray | None = None


class EncodedColumn:
    """A column of tokens, `text` as characters, or `label` as one token a row.

    Each stored batch has its own dictionary. Tables from those to the vocabulary are kept up to
    `CACHE_BYTES`; past that, a read looks up just the tokens that it returns.
    """

    def __init__(self, corpus: Corpus, name: str, vocabulary: Vocabulary | None = None) -> None:
        if name not in corpus.columns:
            raise SettingError(
                f"The corpus has no column '{name}'. It has: {', '.join(corpus.columns)}."
            )
        self.corpus, self.name = corpus, name
        self.vocabulary = corpus.vocabulary(name) if vocabulary is None else vocabulary
        self.special = SpecialIds.after(self.vocabulary)
        self._row_starts = _starts(corpus.index.rows)
        self._cache: dict[int, _Stored] = {}
        self._cached_bytes = 0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}, "_cached_bytes": 0}

    @property
    def positions(self) -> int:
        """The number of tokens and end marks."""
        return int(self._position_starts[-1])

    def records(self, ranges: Iterable[tuple[int, int]]) -> Records:
        """These ranges of rows, one after another."""
        ids, lengths, rows = [], [], []
        for stored, first, last in self._locate(ranges, self._row_starts):
            offsets = stored.offsets[first : last + 1]
            ids.append(self._ids(stored, offsets[0], offsets[-1]))
            lengths.append(offsets[1:] - offsets[:-1])
            rows.append(stored.rows[first:last])
        return Records(np.concatenate(ids), _starts(np.concatenate(lengths)), np.concatenate(rows))

    def span(self, ranges: list[tuple[int, int]]) -> Span:
        """These ranges of positions, one after another. The corpus wraps round at both ends."""
        size = sum(stop - start for start, stop in ranges)
        span, filled = Span(np.empty(size, np.int32), np.empty(size, np.int64)), 0
        for stored, start, stop in self._locate(ranges, self._position_starts):
            first, last = _row_at(stored.offsets, start), _row_at(stored.offsets, stop)
            tokens = self._ids(stored, start - first, stop - last)
            ends = stored.offsets[first + 1 : last + 1] - (start - first)
            target = Span(*(array[filled : filled + stop - start] for array in span))
            _join(tokens, ends, stored.rows[first:], self.special.end, *target)
            filled += stop - start
        return span

    @cached_property
    def _position_starts(self) -> np.ndarray:
        index = self.corpus.index
        if self.name in ("tokens", "terms"):
            return _starts(getattr(index, self.name) + index.rows)
        offsets = (self._stored(number).offsets for number in range(len(index.rows)))
        return _starts(np.array([each[-1] - each[0] for each in offsets]) + index.rows)

    def _locate(
        self, ranges: Iterable[tuple[int, int]], starts: np.ndarray
    ) -> Iterator[tuple[_Stored, int, int]]:
        """Cut ranges at the edges of stored batches, and count from the start of each batch."""
        total = int(starts[-1])
        for start, stop in ranges:
            while start < stop:
                number = int(starts.searchsorted(start % total, "right")) - 1
                base, limit = starts[number : number + 2].tolist()
                first = start % total - base
                last = min(first + stop - start, limit - base)
                yield self._stored(number), first, last
                start += last - first

    def _stored(self, number: int) -> _Stored:
        if (stored := self._cache.get(number)) is not None:
            return stored
        column = self.corpus.read_batch(number, [self.name]).column(self.name)
        stored = _Stored(self.corpus.row_numbers(number), *self._flatten(column))
        if self._cached_bytes >= CACHE_BYTES:
            return stored  # Blocks come in random order, so evicting would gain nothing.
        if self.name != "text":
            words = stored.values.dictionary
            table = np.append(self._known(self.vocabulary.lookup(words)), self.special.unknown)
            codes = stored.values.indices
            codes = (codes.fill_null(len(words)) if codes.null_count else codes).to_numpy()
            stored = stored._replace(codes=codes, table=table.astype(np.int32))
            self._cached_bytes += 4 * len(table)
        # A view's batches are copies. Mapped files, whose buffers are read-only, cost nothing.
        copies = (each.size for each in stored.values.buffers() if each and each.is_mutable)
        self._cached_bytes += sum(copies) + stored.rows.nbytes + stored.offsets.nbytes
        self._cache[number] = stored
        return stored

    def _flatten(self, column: pa.Array) -> tuple[np.ndarray, pa.Array]:
        if self.name == "text":
            return _starts(pc.utf8_length(column).fill_null(0).to_numpy()), column
        if self.name == "label":
            return np.arange(len(column) + 1), column.dictionary_encode()
        if not pa.types.is_list(column.type):
            raise SettingError(f"The column '{self.name}' holds {column.type}, not tokens.")
        offsets = column.offsets.to_numpy().astype(np.int64)
        values = column.values[offsets[0] : offsets[-1]]
        return offsets - offsets[0], values.dictionary_encode()

    def _ids(self, stored: _Stored, start: int, stop: int) -> np.ndarray:
        if stored.table is not None and stored.codes is not None:
            return _translate(stored.codes[start:stop], stored.table)
        if self.name != "text":
            return self._known(
                self.vocabulary.lookup(stored.values[start:stop].dictionary_decode())
            )
        first = stored.offsets.searchsorted(start, "right") - 1
        ids, _ = self.vocabulary.encode(stored.values[first : stored.offsets.searchsorted(stop)])
        return self._known(ids[start - stored.offsets[first] :][: stop - start])

    def _known(self, ids: np.ndarray) -> np.ndarray:
        return np.where(ids < 0, np.int32(self.special.unknown), ids)


def _starts(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate(([0], np.cumsum(sizes, dtype=np.int64)))


@kernel(allocates=True)
def _translate(codes: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`table[codes]`, several times faster than NumPy, which first widens the codes."""
    ids, last = np.empty(len(codes), np.int32), np.uint32(len(table) - 1)
    for index, code in enumerate(codes):
        ids[index] = table[min(np.uint32(code), last)]
    return ids


@kernel
def _row_at(offsets: np.ndarray, position: int) -> int:
    """The row that holds `position`. Earlier end marks move row `i` to `offsets[i] + i`."""
    low, high = 0, len(offsets)
    while high - low > 1:
        middle = (low + high) // 2
        if offsets[middle] + middle <= position:
            low = middle
        else:
            high = middle
    return low


@kernel
def _join(
    tokens: np.ndarray,
    ends: np.ndarray,
    record_rows: np.ndarray,
    mark: int,
    ids: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Copy `tokens` to `ids` with `mark` at each of `ends`, and note each position's row."""
    start = np.uint64(0)
    for record in range(len(ends) + 1):
        stop = np.uint64(ends[record] if record < len(ends) else len(tokens))
        shift = np.uint64(record)  # Unsigned indices need no wrap-around test, so this vectorises.
        for token in range(start, stop):
            ids[token + shift], rows[token + shift] = tokens[token], record_rows[record]
        if record < len(ends):
            ids[stop + shift], rows[stop + shift] = mark, record_rows[record]
        start = stop
