"""128-bit fingerprints of whole columns, by MurmurHash3 (x64). Corpora store them."""

import numpy as np
import pyarrow as pa
from numpy import uint64

from pipeline.kernels.intrinsics import load8
from pipeline.kernels.jit import inline, kernel
from pipeline.kernels.spans import Spans, leading_bytes, spans_of

_C1, _C2 = uint64(0x87C37B91114253D5), uint64(0x4CF5AD432745937F)


def fingerprint(strings: pa.Array, seed: int = 0) -> np.ndarray:
    """Two uint64 for each string."""
    prints = np.full((len(strings), 2), seed, uint64)
    _absorb(spans_of(strings), np.arange(len(strings) + 1), uint64(0), prints)
    return prints


def absorb(prints: np.ndarray, column: pa.Array, salt: int) -> None:
    """Mix a column of strings, or of lists of them, into `prints`. A null changes nothing."""
    if pa.types.is_list(column.type):
        sizes = column.value_lengths().fill_null(0).to_numpy()
        strings = column.flatten().cast(pa.string())
    else:
        sizes = column.is_valid().to_numpy(zero_copy_only=False)
        strings = column.drop_null()
    rows = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
    _absorb(spans_of(strings), rows, uint64(salt), prints)


@kernel
def _absorb(spans: Spans, rows: np.ndarray, salt: uint64, prints: np.ndarray) -> None:
    for row in range(len(prints)):
        for i in range(rows[row], rows[row + 1]):
            prints[row, 0], prints[row, 1] = murmur(
                spans.data, spans.starts[i], spans.ends[i], prints[row, 0] ^ salt, prints[row, 1]
            )


@inline
def murmur(data: np.ndarray, start: int, end: int, a: uint64, b: uint64) -> tuple[uint64, uint64]:
    """The hash of `data[start:end]`, from the state `a`, `b`."""
    tail = end - (end - start) % 16
    for at in range(start, tail, 16):
        a ^= _rotate(load8(data, at) * _C1, 31) * _C2
        a = (_rotate(a, 27) + b) * uint64(5) + uint64(0x52DCE729)
        b ^= _rotate(load8(data, at + 8) * _C2, 33) * _C1
        b = (_rotate(b, 31) + a) * uint64(5) + uint64(0x38495AB5)
    a ^= _rotate(leading_bytes(data, tail, end - tail) * _C1, 31) * _C2
    b ^= _rotate(leading_bytes(data, tail + 8, end - tail - 8) * _C2, 33) * _C1
    a ^= uint64(end - start)
    b ^= uint64(end - start)
    a += b
    a, b = scramble(a), scramble(a + b)
    return a + b, a + b + b


@inline
def _rotate(value: uint64, bits: int) -> uint64:
    return value << uint64(bits) | value >> uint64(64 - bits)


@inline
def scramble(value: uint64) -> uint64:
    """A one-to-one mix in which every input bit moves every output bit."""
    value = (value ^ value >> uint64(33)) * uint64(0xFF51AFD7ED558CCD)
    value = (value ^ value >> uint64(33)) * uint64(0xC4CEB9FE1A85EC53)
    return value ^ value >> uint64(33)
