"""jieba's full and search modes, whose tokens overlap."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from pipeline.kernels.cuts import Cuts, TokenBuffer, finished, token_buffer
from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.spans import Spans, spans_of
from pipeline.stages.segment.lattice import Lattice, empty_lattice, next_word, read_units, weight_of
from pipeline.stages.segment.lexicon import BANNED, Lexicon
from pipeline.stages.segment.likeliest import cut_likeliest
from pipeline.stages.segment.units import LETTER, OTHER, SPACE


def cut_full(texts: pa.Array, lexicon: Lexicon) -> Cuts:
    """Every dictionary word of two or more characters, and the characters that none covers."""
    spans = spans_of(texts)
    return _with_room(spans, lambda out: _all_words(spans, lexicon, empty_lattice(spans), out))


def cut_for_search(texts: pa.Array, lexicon: Lexicon) -> Cuts:
    """The likeliest words, each after the words of two and three characters inside it."""
    spans, (words, rows) = spans_of(texts), cut_likeliest(texts, lexicon)
    lattice = empty_lattice(words)
    return _with_room(spans, lambda out: _inner_words(words, rows, lexicon, lattice, out))


def _with_room(texts: Spans, cut: Callable[[TokenBuffer], None]) -> Cuts:
    """A kernel goes on counting when its buffer is full, so a second try always has room."""
    cut(tokens := token_buffer(texts))
    if tokens.offsets[-1] >= len(tokens.starts):
        cut(tokens := token_buffer(texts, tokens.offsets[-1]))
    return finished(texts, tokens)


@inline
def _put(tokens: TokenBuffer, total: int, start: int, end: int) -> int:
    slot = min(total, len(tokens.starts) - 1)
    tokens.starts[slot], tokens.ends[slot] = start, end
    return total + (end > start)


@kernel
def _all_words(texts: Spans, lexicon: Lexicon, lattice: Lattice, tokens: TokenBuffer) -> None:
    """Letters and digits, or other signs, are held back in a run until something else follows."""
    offsets = lattice.offsets
    tokens.offsets[0] = total = 0
    for row in range(len(texts.starts)):
        at, end = np.int64(texts.starts[row]), np.int64(texts.ends[row])
        run_start = run_end = at
        run_kind = SPACE
        while at < end:
            count, covered = read_units(texts.data, at, end, lexicon, lattice), 0
            for i in range(count):
                kind = min(lattice.kinds[i], LETTER)
                node, size = next_word(lexicon, lattice, i, lattice.codes[i], 1)
                has_rival = node != 0 and (
                    lexicon.nodes[lattice.codes[i]].weight > BANNED
                    or next_word(lexicon, lattice, i, node, size)[0] != 0
                )
                alone = i >= covered and not has_rival
                if kind != run_kind or (alone and offsets[i] != run_end):
                    total = _put(tokens, total, run_start, run_end)
                    run_start = run_end = offsets[i]
                    run_kind = kind
                if alone:
                    covered = i + (size if node else 1)
                    if kind == LETTER or kind == OTHER:
                        run_end = offsets[covered]
                    elif kind != SPACE:
                        total = _put(tokens, total, offsets[i], offsets[covered])
                while node and not alone:
                    total, covered = _put(tokens, total, offsets[i], offsets[i + size]), i + size
                    node, size = next_word(lexicon, lattice, i, node, size)
            at = np.int64(offsets[count])
        tokens.offsets[row + 1] = total = _put(tokens, total, run_start, run_end)


@kernel
def _inner_words(
    words: Spans, rows: np.ndarray, lexicon: Lexicon, lattice: Lattice, tokens: TokenBuffer
) -> None:
    tokens.offsets[0] = total = 0
    for row in range(len(rows) - 1):
        for word in range(rows[row], rows[row + 1]):
            start, end = np.int64(words.starts[word]), np.int64(words.ends[word])
            count = read_units(words.data, start, end, lexicon, lattice)
            for size in range(2, min(count, 4)):
                for i in range(count - size + 1):
                    if weight_of(lexicon, lattice, i, i + size) > BANNED:
                        total = _put(tokens, total, lattice.offsets[i], lattice.offsets[i + size])
            total = _put(tokens, total, start, end)
        tokens.offsets[row + 1] = total
