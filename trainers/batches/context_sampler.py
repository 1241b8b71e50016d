"""Words with their contexts, as plain arrays. `ContextDataset` and the fused trainer share them."""

from typing import NamedTuple

import numpy as np

from pipeline import Corpus, SettingError, Vocabulary, inline, kernel
from trainers.batches.columns import EncodedColumn
from trainers.batches.order import (
    BLOCK_TOKENS,
    Group,
    Order,
    below,
    derive_key,
    draw,
)
from trainers.training.checks import check_positive, check_share

GROUP_BLOCKS = 32
MAX_WINDOW = 100
_MAX_PIECE = 256  # The items that are shuffled are pieces of this many positions, or fewer.
_REACH = 256  # How far beyond its piece a context may look for words that subsampling kept.


class Contexts(NamedTuple):
    """The context of word `centers[i]`, from corpus row `rows[i]`, starts at `ids[offsets[i]]`."""

    centers: np.ndarray
    ids: np.ndarray
    offsets: np.ndarray
    rows: np.ndarray


class Pieces(NamedTuple):
    """Piece `i` is `ids[starts[i]:stops[i]]`. Add `shifts[i]` for positions in the corpus."""

    ids: np.ndarray
    rows: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    shifts: np.ndarray
    key: int


class ContextSampler:
    """Subsamples frequent words and gives the rest windows of random size, as word2vec does.

    Both draws hash the seed, the epoch and the position in the corpus.
    """

    def __init__(
        self,
        corpus: Corpus,
        batch_size: int,
        *,
        window: int,
        sample: float,
        column: str | None = None,
        vocabulary: Vocabulary | None = None,
        shuffle: bool = True,
        seed: int = 0,
    ) -> None:
        check_positive(batch_size=batch_size)
        check_window(window)
        check_share(sample=sample)
        self.column = EncodedColumn(corpus, column or corpus.word_column, vocabulary)
        self.window = window
        longest = min(max(batch_size // 16, 1), _MAX_PIECE)
        self._piece = next(size for size in range(longest, 0, -1) if batch_size % size == 0)
        pieces = -(-self.column.positions // self._piece)
        block = BLOCK_TOKENS // self._piece
        self.order = Order(pieces, batch_size // self._piece, block, GROUP_BLOCKS, seed, shuffle)
        keep = keep_shares(self.column.vocabulary.counts, sample)
        # Unknown words are never kept. End marks always are, as they stop a context.
        self._thresholds = (np.append(keep, [0, 1]) * 2**31).astype(np.uint32)

    def load(self, epoch: int, group: Group) -> Pieces:
        ranges = np.array(group.ranges) * self._piece
        padded = ranges + np.array([-_REACH, _REACH])
        span = self.column.span(padded.tolist())
        range_shifts = padded[:, 1] - np.cumsum(padded[:, 1] - padded[:, 0])
        shifts = np.repeat(range_shifts, (ranges[:, 1] - ranges[:, 0]) // self._piece)
        starts = np.concatenate([np.arange(start, stop, self._piece) for start, stop in ranges])
        stops = np.minimum(starts + self._piece, self.column.positions)
        key = derive_key(self.order.seed, "contexts", epoch)
        return Pieces(*span, starts - shifts, stops - shifts, shifts, key)

    def contexts(self, pieces: Pieces, items: np.ndarray) -> Contexts:
        """The examples whose centre lies in these pieces. A word without context is no example."""
        return _contexts(pieces, items, self._piece, self._thresholds, self.window)


def check_window(window: int) -> None:
    if not 1 <= window <= MAX_WINDOW:
        raise SettingError(f"window must be from 1 to {MAX_WINDOW}, not {window}.")


def keep_shares(counts: np.ndarray, sample: float) -> np.ndarray:
    """The share of each word's occurrences that word2vec's subsampling keeps."""
    if not sample or not counts.any():  # Imported vectors have no counts.
        return np.ones(len(counts))
    ratio = sample * counts.sum() / np.maximum(counts, 1)
    return np.minimum(np.sqrt(ratio) + ratio, 1)


@kernel(allocates=True)
def _contexts(
    pieces: Pieces, items: np.ndarray, piece: int, thresholds: np.ndarray, window: int
) -> Contexts:
    most = len(items) * piece
    centers, rows = np.empty(most, np.int32), np.empty(most, np.int64)
    ids, offsets = np.empty(2 * window * (most + 1), np.int32), np.empty(most, np.int32)
    words, places, radii = np.empty((3, piece + 4 * window + 1), np.int32)
    end_mark, examples, filled = len(thresholds) - 1, 0, 0
    for item in items:
        start, stop = pieces.starts[item], pieces.stops[item]
        kept = _subsample(pieces, item, thresholds, window, words, places, radii)
        record_start = 0
        while record_start < kept:
            record_stop = record_start
            while record_stop < kept and words[record_stop] != end_mark:
                record_stop += 1
            for at in range(record_start, record_stop):
                if start <= places[at] < stop and record_stop - record_start > 1:
                    centers[examples], offsets[examples] = words[at], filled
                    rows[examples] = pieces.rows[places[at]]
                    examples += 1
                    before = min(radii[at], at - record_start)
                    after = min(radii[at], record_stop - at - 1)
                    _copy(words, at - before, ids, filled, window)
                    _copy(words, at + 1, ids, filled + before, window)
                    filled += before + after
            record_start = record_stop + 1
    return Contexts(centers[:examples], ids[:filled], offsets[:examples], rows[:examples])


@inline
def _subsample(
    pieces: Pieces,
    item: int,
    thresholds: np.ndarray,
    window: int,
    words: np.ndarray,
    places: np.ndarray,
    radii: np.ndarray,
) -> int:
    """List the kept words of a piece and `window` more on each side, and return their number."""
    ids, key, shift = pieces.ids, pieces.key, pieces.shifts[item]
    first = _walk(pieces, pieces.starts[item], -1, shift, thresholds, window)
    last = _walk(pieces, pieces.stops[item] - 1, 1, shift, thresholds, window)
    kept = 0
    for place in range(first, last + 1):
        bits = draw(key, place + shift)
        words[kept], places[kept], radii[kept] = ids[place], place, 1 + below(bits, window)
        kept += _keeps(bits, thresholds[ids[place]])  # No branch here to mispredict.
    return kept


@inline
def _walk(
    pieces: Pieces, place: int, direction: int, shift: int, thresholds: np.ndarray, wanted: int
) -> int:
    """The place of the `wanted`-th kept word in this direction, or the limit of the reach."""
    for _ in range(_REACH):
        place += direction
        wanted -= _keeps(draw(pieces.key, place + shift), thresholds[pieces.ids[place]])
        if not wanted:
            break
    return place


@inline
def _keeps(bits: np.uint64, threshold: int) -> np.bool_:
    return bits & np.uint64(2**31 - 1) < threshold


@inline
def _copy(source: np.ndarray, start: int, target: np.ndarray, at: int, count: int) -> None:
    """Callers copy a whole window and then keep part of it: a fixed count is predictable."""
    for index in range(count):
        target[np.uint64(at + index)] = source[np.uint64(start + index)]
