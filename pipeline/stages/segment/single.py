"""One short string at a time, where handing a kernel its tables would cost more than the cutting.

So the tables and scratch arrays are handed over once, and stay on the compiled side.
"""

import threading
from typing import Any

import numpy as np
from numba import types
from numba.experimental import structref

from pipeline.kernels.cuts import token_buffer
from pipeline.kernels.jit import kernel
from pipeline.kernels.spans import COPY_SLACK, Spans, copy_bytes, make_spans
from pipeline.stages.segment.lattice import empty_lattice
from pipeline.stages.segment.lexicon import Lexicon
from pipeline.stages.segment.likeliest import cut_rows

_MOST_BYTES = 1 << 16


@structref.register
class _BenchType(types.StructRef):
    pass


class _Bench(structref.StructRefProxy):
    pass


structref.define_proxy(_Bench, _BenchType, ["parts"])


class SingleCutter(threading.local):
    """Each thread has its own scratch arrays."""

    def __init__(self, lexicon: Lexicon) -> None:
        edges, self._out = (
            np.array([0, _MOST_BYTES], np.int32),
            bytearray(2 * _MOST_BYTES + COPY_SLACK),
        )
        room = make_spans(b"", edges[:1], edges[1:])
        scratch = empty_lattice(room), token_buffer(room), np.frombuffer(self._out, np.uint8)
        self._bench = _make_bench((lexicon, room, edges, *scratch))

    def cut(self, text: str) -> list[str] | None:
        """None for a text that is too long."""
        if len(data := text.encode()) > _MOST_BYTES:
            return None
        size = _cut_one(self._bench, data)
        return self._out[: size - 1].decode().split("\n") if size else []


@kernel(allocates=True)
def _make_bench(parts: tuple) -> Any:
    return _Bench(parts)


@kernel(allocates=True)
def _cut_one(bench: Any, text: bytes) -> int:
    """Writes each token and a line break. Gives the bytes written."""
    lexicon, room, edges, lattice, tokens, out = bench.parts
    data, edges[1], size = np.frombuffer(text, np.uint8), len(text), 0
    cut_rows(Spans(data, room.starts, room.ends), lexicon, True, lattice, tokens)
    for i in range(tokens.offsets[1]):
        size = copy_bytes(data, tokens.starts[i], tokens.ends[i], out, size)
        out[size], size = 10, size + 1
    return size
