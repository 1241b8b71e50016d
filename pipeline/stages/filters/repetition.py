"""How much of a record repeats itself, by the measures of Gopher's quality rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import uint64

from pipeline.columns import token_parts
from pipeline.errors import SettingError
from pipeline.kernels.fingerprints import fingerprint
from pipeline.kernels.jit import inline, kernel
from pipeline.settings import check_share
from pipeline.stages.base import Stage, Verdict, first_reason
from pipeline.stages.filters.characters import share

_TOP_SIZES, _LONGEST = 3, 10


class Repetition(NamedTuple):
    """A row for each record. The n-gram shares are of the characters in its tokens."""

    #: The share of its lines that repeat an earlier one.
    lines: np.ndarray
    #: For 2 to 4 tokens, the share in the commonest n-gram; for 5 to 10, in repeats of n-grams.
    ngrams: np.ndarray


@dataclass
class FilterRepetition(Stage):
    """Drops a record that repeats itself. The defaults are Gopher's, for English web pages."""

    max_lines: float = 0.3
    max_top_ngrams: Sequence[float] = (0.20, 0.18, 0.16)
    max_repeated_ngrams: Sequence[float] = (0.15, 0.14, 0.13, 0.12, 0.11, 0.10)

    needs = ("text", "tokens")

    def __post_init__(self) -> None:
        if (len(self.max_top_ngrams), len(self.max_repeated_ngrams)) != (3, 6):
            raise SettingError(
                "max_top_ngrams takes 3 shares (2 to 4 tokens) and max_repeated_ngrams 6 (5 to 10)."
            )
        for limit in (self.max_lines, *self.max_top_ngrams, *self.max_repeated_ngrams):
            check_share(**{"Each limit": limit})

    def apply(self, batch: pa.RecordBatch) -> Verdict:
        found = measure(batch["tokens"], *lines_of(batch["text"]))
        return Verdict(batch, first_reason(**self.failures(found)))

    def failures(self, found: Repetition) -> dict[str, Any]:
        over = found.ngrams > [*self.max_top_ngrams, *self.max_repeated_ngrams]
        return {
            "repeats_lines": found.lines > self.max_lines,
            "repeats_a_phrase": over[:, :_TOP_SIZES].any(axis=1),
            "repeats_passages": over[:, _TOP_SIZES:].any(axis=1),
        }


def lines_of(texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The lines that are not blank, trimmed, and the row of each."""
    split = pc.split_pattern(texts, "\n")
    lines = pc.utf8_trim_whitespace(split.values)
    filled = pc.not_equal(lines, "")
    return lines.filter(filled), split.value_parent_indices().filter(filled).to_numpy()


def measure(tokens: pa.Array, lines: pa.Array, rows: np.ndarray) -> Repetition:
    """`lines` and `rows` are what `lines_of` gives for the texts of these `tokens`."""
    _, firsts = np.unique(fingerprint(lines)[:, 0] + rows.astype(uint64), return_index=True)
    total, distinct = (np.bincount(part, minlength=len(tokens)) for part in (rows, rows[firsts]))

    ids, words, offsets = token_parts(tokens)
    characters = np.append(0, np.cumsum(pc.utf8_length(words).to_numpy()[ids], dtype=np.int64))
    longest = int(np.diff(offsets).max(initial=0))
    scratch = np.empty((3, longest + 1), np.int64), np.empty(4 * longest + 4, np.int32)
    shares = np.zeros((len(tokens), _LONGEST - 1))
    _measure(ids.astype(np.int64), offsets.astype(np.int64), characters, *scratch, shares)
    return Repetition(share(total - distinct, total), shares)


@kernel
def _measure(
    ids: np.ndarray,
    offsets: np.ndarray,
    characters: np.ndarray,
    scratch: np.ndarray,
    slots: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Grows n-grams a token at a time. Only one that repeats can start a longer one that does.

    `characters[i]` counts those before token `i`. An n-gram is named by its first occurrence.
    """
    starts, names, counts = scratch[0], scratch[1], scratch[2]
    for row in range(len(shares)):
        first, end = offsets[row], offsets[row + 1]
        alive, total = end - first, max(characters[end] - characters[first], 1)
        for i in range(alive):
            starts[i], names[i] = first + i, ids[first + i]
        for size in range(2, _LONGEST + 1):
            while alive and starts[alive - 1] + size > end:
                alive -= 1
            _name_ngrams(ids[size - 1 :], starts, names, counts, alive, slots)
            top = top_size = repeated = covered_to = kept = 0
            for i in range(alive):
                start, name, count = starts[i], names[i], counts[names[i]]
                length = characters[start + size] - characters[start]
                if count > 1 and (count > top or (count == top and length > top_size)):
                    top, top_size = count, length
                if name != i:
                    repeated += characters[start + size] - characters[max(start, covered_to)]
                    covered_to = start + size
                starts[kept], names[kept] = start, name
                kept += count > 1
            shares[row, size - 2] = (top * top_size if size < 2 + _TOP_SIZES else repeated) / total
            alive = kept


@inline
def _name_ngrams(
    last_ids: np.ndarray,
    starts: np.ndarray,
    names: np.ndarray,
    counts: np.ndarray,
    alive: int,
    slots: np.ndarray,
) -> None:
    """From the names of n-grams to those of the n-grams one token longer, with their counts."""
    size = 1
    while size < 2 * alive:
        size *= 2
    for slot in range(size):
        slots[slot] = -1
    for i in range(alive):  # `counts` first holds the keys.
        counts[i] = key = names[i] << 32 | last_ids[starts[i]]
        slot = key * 0x1E3779B97F4A7C15 >> 34 & size - 1
        while slots[slot] >= 0 and counts[slots[slot]] != key:
            slot = slot + 1 & size - 1
        names[i] = slots[slot] = i if slots[slot] < 0 else slots[slot]
    for i in range(alive):
        counts[i] = 0
        counts[names[i]] += 1
