"""Trains the bag classifier by compiled SGD on the softmax loss. It never loads torch."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline import SettingError, Vocabulary, check_choice, inline, kernel, prefetch
from trainers.batches.columns import EncodedColumn
from trainers.batches.order import Group, Order, below, derive_key, draw
from trainers.classifier.bag import Alphabet, Bag, add_row
from trainers.classifier.data import Labelled
from trainers.classifier.ngrams import Bags, Ids, count_hashes
from trainers.saved import Arrays
from trainers.supervised.settings import Settings, epochs_for, loop_defaults
from trainers.training import Learner, Rate, Report
from trainers.training.checks import check_not_negative, check_positive, check_share

if TYPE_CHECKING:
    from trainers.vectors.model import WordVectors

_MOST_WORDS, _MOST_WEIGHTS, _MOST_BUCKETS, _LONGEST_NGRAM = 500_000, 1 << 27, 1 << 24, 8
_SMOOTHING, _LEAST_INFORMATION = 0.5, 0.01
_NAIVE_BAYES_TRUST, _NAIVE_BAYES_PRIOR = 0.15, 0.03
_STEP_RECORDS, _FEW_TERMS = 64, 15
_GROUP_TOKENS, _GROUP_BLOCKS = 4_000_000, 256


def bag_defaults(data: Labelled, unit: str | None) -> Settings:
    """A bag reads both words and characters of Chinese, unless `unit` chooses one."""
    check_choice("unit", unit or "word", ("word", "char"))
    has_words = unit == "word" or (unit is None and "tokens" in data.train.columns)
    # In a short text the class may rest on stop words, as "where" or "who", which terms lack.
    is_short = 0 < data.train.index.terms.sum() < _FEW_TERMS * len(data.train)
    characters = 2 if data.is_chinese else 5 if is_short or not has_words else 0
    characters = 0 if unit == "word" else characters
    return loop_defaults(epochs_for(len(data.train), 30_000, 5, most=100)) | {
        # Pairs of characters already reach across the edges of words.
        "ngrams": (1 if characters == 2 else 2) if has_words else 0,
        "char_ngrams": characters,
        "min_count": 1,
        "dropout": 0.3,
        "learning_rate": 6.0,
    }


class _Hashed(NamedTuple):
    words: Ids
    hashes: np.ndarray
    offsets: np.ndarray


class BagLearner(Learner):
    """Each update takes one record, less a random share `dropout` of its features."""

    def __init__(self, data: Labelled, settings: Settings, vectors: "WordVectors | None") -> None:
        check_positive(learning_rate=settings["learning_rate"], min_count=settings["min_count"])
        check_share(dropout=settings["dropout"])
        self._data, self._settings = data, settings
        self._labels = EncodedColumn(data.train, "label", data.labels)
        self._choose_alphabet(vectors)
        positions = sum(column.positions for column, _ in self._columns.values())
        block = max(1, _GROUP_TOKENS // _GROUP_BLOCKS * len(data.train) // positions)
        self._order = Order(
            len(data.train), _STEP_RECORDS, block, _GROUP_BLOCKS, settings["seed"], shuffle=True
        )
        self.steps_per_epoch = self._order.batches
        self._hashed: tuple[list[tuple[int, int]], _Hashed] | None = None
        self._loaded: tuple[list[tuple[int, int]], Bags, np.ndarray] | None = None
        self._held_out: list[tuple[Bags, np.ndarray]] = []
        self.bag = self._empty_bag(vectors)
        self._count_classes()

    def train(self, epoch: int, start: int, rate: Rate) -> Iterator[Report]:
        size, settings = self._order.group_batches, self._settings
        for number in range(start // size, self._order.groups):
            group = self._order.group(epoch, number)
            steps = range(number * size, min((number + 1) * size, self.steps_per_epoch))
            rates = np.linspace(rate(steps[0]), rate(steps[-1]), len(group.shuffled))
            bags, labels = self._examples(group)
            chosen = labels[group.shuffled] < len(self._data.labels)
            order = group.shuffled[chosen]
            loss = _train(
                bags,
                labels,
                order,
                settings["learning_rate"] * rates[chosen],
                self._data.class_weights,
                settings["dropout"],
                derive_key(settings["seed"], "dropout", epoch, number),
                self.bag.table,
                np.empty(len(self._data.labels), np.float32),
                np.empty(int(np.diff(bags.offsets).max()), np.int64),
            )
            yield Report(len(steps), loss, len(order))

    def validate(self) -> float | None:
        self._held_out = self._held_out or [
            (self.bag.bags(batch), labels) for batch, labels in self._data.held_out
        ]
        return self._data.error((self.bag.scores_of(b), labels) for b, labels in self._held_out)

    def state(self) -> Arrays:
        return {"table": self.bag.table}

    def restore(self, state: Arrays) -> None:
        self.bag.table[:] = state["table"]

    def _choose_alphabet(self, vectors: "WordVectors | None") -> None:
        """Also opens the columns, each with a map from its own ids to those in lower case."""
        corpus, settings = self._data.train, self._settings
        longest = settings["ngrams"], settings["char_ngrams"]
        check_not_negative(ngrams=longest[0], char_ngrams=longest[1])
        if not 0 < max(longest) <= _LONGEST_NGRAM:
            raise SettingError(
                f"The larger of ngrams and char_ngrams must be 1 to {_LONGEST_NGRAM}."
            )
        column = corpus.word_column if longest[0] or vectors is not None else None
        folded = {"words": Vocabulary([], []), "characters": Vocabulary([], [])}
        self._columns: dict[str, tuple[EncodedColumn, np.ndarray]] = {}
        for kind, name in (("words", column), ("characters", "text" if longest[1] else None)):
            if name is not None:
                own = corpus.vocabulary(name, max_size=_MOST_WORDS)
                more = vectors.words[:_MOST_WORDS] if vectors and kind == "words" else []
                lower = pc.utf8_lower(pa.array(own.words + more, pa.string())).dictionary_encode()
                folded[kind] = Vocabulary(lower.dictionary.to_pylist(), ())
                ids = np.append(lower.indices.to_numpy()[: len(own)], np.full(3, -1, np.int32))
                self._columns[kind] = EncodedColumn(corpus, name, own), ids
        size = sum(encoded.positions for encoded, _ in self._columns.values()) * max(longest)
        buckets = min(1 << max(2 * size, 1 << 15).bit_length(), _MOST_BUCKETS)
        self._alphabet = Alphabet(column, folded["words"], folded["characters"], longest, buckets)

    def _empty_bag(self, vectors: "WordVectors | None") -> Bag:
        """A row for each n-gram that enough records have, scaled by its inverse frequency."""
        counts, classes = np.zeros(self._alphabet.buckets, np.int32), len(self._data.labels)
        for number in range(self._order.groups):
            count_hashes(self._hash(self._order.group(0, number)).hashes, counts)
        hashes = np.flatnonzero(counts >= (least := self._settings["min_count"]))
        if not len(hashes):
            raise SettingError(f"No n-gram is in min_count={least} records. Lower it.")
        if len(hashes) * classes > _MOST_WEIGHTS:
            hashes = hashes[np.argsort(-counts[hashes], kind="stable")[: _MOST_WEIGHTS // classes]]
        scales = 1 + np.log((1 + len(self._data.train)) / (1 + counts[hashes]), dtype=np.float32)
        rows = _word_vectors(self._alphabet.words, vectors)
        table = np.zeros((len(hashes) + rows.shape[1] + 1, classes), np.float32)
        return Bag(self._alphabet, hashes.astype(np.int32), scales, rows, table)

    def _count_classes(self) -> None:
        """Set the scales and first weights from each n-gram's counts, were classes of one size."""
        sizes, counts = self._data.labels.counts.clip(1), self.bag.table
        for number in range(self._order.groups):
            group = self._order.group(0, number)
            _, hashes, offsets = self._hash(group)
            rows = self.bag.rows.take(hashes)
            _count_classes(rows, offsets, self._labels_of(group), sizes.mean() / sizes, counts)
        _start_from_counts(counts, self.bag.scales)

    def _labels_of(self, group: Group) -> np.ndarray:
        labels = self._labels.records(group.ranges)
        return labels.ids[labels.starts]

    def _hash(self, group: Group) -> _Hashed:
        """A corpus that fits in one group is hashed only once."""
        if self._hashed is None or self._hashed[0] != group.ranges:
            parts = dict.fromkeys(("words", "characters"), Ids.none(len(group.shuffled)))
            for kind, (column, folded) in self._columns.items():
                parts[kind] = _folded(*column.records(group.ranges)[:3], folded)
            hashed = _Hashed(parts["words"], *self._alphabet.hashes(*parts.values()))
            self._hashed = group.ranges, hashed
        return self._hashed[1]

    def _examples(self, group: Group) -> tuple[Bags, np.ndarray]:
        if self._loaded is None or self._loaded[0] != group.ranges:
            self._loaded = group.ranges, self.bag.weigh(*self._hash(group)), self._labels_of(group)
        return self._loaded[1:]


def _folded(ids: np.ndarray, starts: np.ndarray, stops: np.ndarray, folded: np.ndarray) -> Ids:
    offsets = np.append(0, np.cumsum(stops - starts))
    copied = np.empty(offsets[-1], np.int32)
    _copy_folded(ids, starts, offsets, folded, copied)
    return Ids.of(copied, offsets)


@kernel
def _copy_folded(
    ids: np.ndarray, starts: np.ndarray, offsets: np.ndarray, folded: np.ndarray, out: np.ndarray
) -> None:
    for record, start in enumerate(starts):
        for at in range(offsets[record + 1] - offsets[record]):
            out[offsets[record] + at] = folded[ids[start + at]]


@kernel
def _count_classes(
    rows: np.ndarray,
    offsets: np.ndarray,
    labels: np.ndarray,
    shares: np.ndarray,
    counts: np.ndarray,
) -> None:
    for record, label in enumerate(labels):
        for at in range(offsets[record], offsets[record + 1]):
            prefetch(counts, len(shares) * rows[min(at + 24, len(rows) - 1)])
            if rows[at] >= 0 and label < len(shares):
                counts[rows[at], label] += shares[label]


@kernel
def _start_from_counts(table: np.ndarray, scales: np.ndarray) -> None:
    """Scale by the root of 1 less the entropy, as a share of its maximum. Then replace the counts
    in `table` with damped naive Bayes weights, which rare n-grams will largely keep."""
    classes = table.shape[1]
    smoothing = _SMOOTHING / classes
    unseen = smoothing * np.log(smoothing)
    for row in range(len(scales)):
        total = spread = 0.0
        for label in range(classes):
            count = table[row, label]
            total += count + smoothing
            if count:
                spread += (count + smoothing) * np.log(count + smoothing) - unseen
                table[row, label] = _NAIVE_BAYES_TRUST * np.log(1 + count / _NAIVE_BAYES_PRIOR)
        entropy = np.log(total) - (spread + classes * unseen) / total
        scales[row] *= np.sqrt(1 + _LEAST_INFORMATION - entropy / np.log(classes))


def _word_vectors(words: Vocabulary, vectors: "WordVectors | None") -> np.ndarray:
    """Centred unit vectors. Of words that differ only in case, the commonest gives the row."""
    if vectors is None:
        return np.zeros((len(words), 0), np.float32)
    ids = words.lookup(pc.utf8_lower(pa.array(vectors.words[:_MOST_WORDS], pa.string())))
    ids, firsts = np.unique(ids, return_index=True)
    rows = np.zeros((len(words), vectors.dimension), np.float32)
    rows[ids] = vectors.unit_vectors[firsts] - vectors.unit_vectors.mean(axis=0)
    return rows


@kernel(fastmath={"reassoc", "contract"})
def _train(
    bags: Bags,
    labels: np.ndarray,
    order: np.ndarray,
    rates: np.ndarray,
    class_weights: np.ndarray,
    dropout: float,
    key: int,
    table: np.ndarray,
    scores: np.ndarray,
    kept: np.ndarray,
) -> float:
    loss, threshold, boost = 0.0, int(65536 * dropout), np.float32(1 / (1 - dropout))
    for turn, record in enumerate(order):
        count, label = 0, labels[record]
        for at in range(bags.offsets[record], bags.offsets[record + 1]):
            kept[count] = at
            prefetch(table, table.shape[1] * bags.ids[at])
            count += below(draw(key, at), 65536) >= threshold
        for each in range(len(scores)):
            scores[each] = 0
        for at in kept[:count]:
            add_row(table, bags, at, boost * bags.weights[at], scores)
        loss += class_weights[label] * _softmax_gradient(scores, label)
        step = np.float32(rates[turn] * class_weights[label])
        for at in kept[:count]:
            row, weight = np.uint32(bags.ids[at]), step * bags.weights[at]
            for each in range(len(scores)):
                table[row, each] -= weight * scores[each]
    return loss


@inline
def _softmax_gradient(scores: np.ndarray, label: int) -> float:
    """Gives the loss, and leaves its gradient in `scores`."""
    top, right, total = scores[0], scores[label], np.float32(0)
    for score in scores:
        top = max(top, score)
    for each in range(len(scores)):
        scores[each] = np.exp(max(scores[each] - top, np.float32(-30)))
        total += scores[each]
    for each in range(len(scores)):
        scores[each] /= total
    scores[label] -= 1
    return np.log(total) + top - right
