"""Character n-grams, which give vectors to words that training never saw."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline import Vocabulary, kernel
from trainers.vectors.examples import Bags, bounds

MAX_NGRAMS = 2_000_000
_LONGEST_WORD = 40  # Of a longer word, such as a URL, only the start counts.
# One Han character says about as much as three letters.
_HAN_LENGTHS, _OTHER_LENGTHS = (1, 2), (3, 6)

Lengths = tuple[int, int] | None


@dataclass(frozen=True)
class Subwords:
    """The n-grams of `<word>`, as in fastText. They are listed, not hashed, so none collide."""

    ngrams: Vocabulary
    lengths: Lengths  # The shortest and the longest; None chooses by each word's script.

    @classmethod
    def learn(cls, words: list[str], lengths: Lengths) -> "Subwords":
        """Keep the n-grams that the most words share."""
        found = pc.value_counts(_cut(words, lengths)[0])
        counts = found.field("counts").to_numpy()
        commonest = np.argsort(-counts, kind="stable")[:MAX_NGRAMS]
        ngrams = found.field("values").take(commonest).to_pylist()
        return cls(Vocabulary(ngrams, counts[commonest]), lengths)

    def bags(self, words: list[str]) -> Bags:
        """The known n-grams of each word."""
        ngrams, owners = _cut(words, self.lengths)
        ids = self.ngrams.lookup(ngrams)
        ids, owners = ids[ids >= 0], owners[ids >= 0]
        order = np.argsort(owners, kind="stable")
        return Bags(ids[order], owners[order].searchsorted(np.arange(len(words))).astype(np.int32))

    def spelling(self, words: list[str]) -> Bags:
        """Each word's input rows: its own, then those of its n-grams, which follow all words'."""
        bags, own = self.bags(words), np.arange(len(words), dtype=np.int32)
        return Bags(np.insert(bags.ids + len(words), bags.offsets, own), bags.offsets + own)


def _cut(words: list[str], lengths: Lengths) -> tuple[pa.Array, np.ndarray]:
    """Every n-gram, and the number of the word that it is from."""
    marked = pa.array([f"<{word[:_LONGEST_WORD]}>" for word in words], pa.string())
    sizes = pc.utf8_length(marked).to_numpy()
    has_han = pc.match_substring_regex(marked, r"\p{Han}").to_numpy(zero_copy_only=False)
    limits = np.where(has_han[:, None], lengths or _HAN_LENGTHS, lengths or _OTHER_LENGTHS)
    ngrams, owners = [marked[:0]], [np.empty(0, np.int64)]
    for length in range(1, min(limits.max(initial=0), _LONGEST_WORD + 2) + 1):
        chosen = np.flatnonzero((limits[:, 0] <= length) & (length <= limits[:, 1]))
        margin = int(length == 1)  # A lone < or > is no n-gram.
        for start in range(margin, sizes.max(initial=0)):
            chosen = chosen[start + length + margin <= sizes[chosen]]
            ngrams.append(pc.utf8_slice_codeunits(marked.take(chosen), start, start + length))
            owners.append(chosen)
    return pa.concat_arrays(ngrams), np.concatenate(owners)


def mean_rows(matrix: np.ndarray, bags: Bags) -> np.ndarray:
    """The mean row of each bag, and zeros for an empty one."""
    means = np.zeros((len(bags.offsets), matrix.shape[1]), np.float32)
    _mean_rows(matrix, bags, means)
    return means


@kernel
def _mean_rows(matrix: np.ndarray, bags: Bags, means: np.ndarray) -> None:
    for bag in range(len(means)):
        start, stop = bounds(bags, bag)
        share = np.float32(1 / max(stop - start, 1))
        for row in bags.ids[start:stop]:
            for column in range(matrix.shape[1]):
                means[bag, column] += share * matrix[row, column]
