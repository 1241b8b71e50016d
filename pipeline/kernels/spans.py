"""Strings as kernels see them: ranges of one UTF-8 buffer."""

import threading
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.kernels.intrinsics import load8, store8
from pipeline.kernels.jit import inline, kernel

_FEW = 4096
_MOST_KEPT_BYTES = 128 << 20
_of_thread = threading.local()


class Spans(NamedTuple):
    """String `i` is `data[starts[i]:ends[i]]`."""

    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view. Numba compiles once per kind of array, so all inputs are made alike."""
    view = array.view()
    view.setflags(write=False)
    return view


def bytes_of(buffer: Any) -> np.ndarray:
    view = np.frombuffer(b"" if buffer is None else buffer, np.uint8)
    return view if isinstance(buffer, bytes) else frozen(view)


def make_spans(data: Any, starts: np.ndarray, ends: np.ndarray) -> Spans:
    first, last = (frozen(np.ascontiguousarray(edges, np.int32)) for edges in (starts, ends))
    return Spans(bytes_of(data), first, last)


def spans_of(strings: pa.Array) -> Spans:
    """A view of an Arrow string array."""
    _, offsets, data = strings.buffers()
    if not len(strings):
        return make_spans(b"", np.empty(0), np.empty(0))
    edges = np.frombuffer(offsets, np.int32, len(strings) + 1, 4 * strings.offset)
    return make_spans(data, edges[:-1], edges[1:])


def allocate(count: int, dtype: Any) -> np.ndarray:
    """Like `np.empty`, from Arrow's pool, which reuses pages where malloc faults in new ones."""
    if count < _FEW:
        return np.empty(count, dtype)
    return np.frombuffer(pa.allocate_buffer(int(count) * np.dtype(dtype).itemsize), dtype)


def scratch(rows: int, width: int) -> np.ndarray:
    """An int32 table that lasts until this thread asks for the next, which spares fresh pages."""
    room = getattr(_of_thread, "room", None)
    if room is None or len(room) < rows * width:
        room = np.empty(rows * width * 5 // 4, np.int32)
        _of_thread.room = room if room.nbytes <= _MOST_KEPT_BYTES else None
    return room[: rows * width].reshape(rows, width)


def from_buffers(data: np.ndarray, offsets: np.ndarray, kind: pa.DataType | None = None) -> Any:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data[: offsets[-1]])]
    return pa.Array.from_buffers(kind or pa.string(), len(offsets) - 1, buffers)


def gather(spans: Spans, kind: pa.DataType | None = None) -> pa.Array:
    """Copy the spans into an Arrow array, of strings unless `kind` says otherwise."""
    data = allocate((spans.ends - spans.starts).sum(dtype=np.int64) + COPY_SLACK, np.uint8)
    offsets = allocate(len(spans.starts) + 1, np.int32)
    _gather(spans, data, offsets)
    return from_buffers(data, offsets, kind)


COPY_SLACK = 16


@inline
def copy_bytes(source: np.ndarray, start: int, end: int, target: np.ndarray, at: int) -> int:
    """Copy `source[start:end]` to `target[at:]`, which needs `COPY_SLACK` bytes to spare."""
    size = end - start
    if end + COPY_SLACK <= len(source):
        for step in range(0, size, 16):
            store8(target, at + step, load8(source, start + step))
            store8(target, at + step + 8, load8(source, start + step + 8))
    else:
        for step in range(size):
            target[at + step] = source[start + step]
    return at + size


@kernel
def _gather(spans: Spans, data: np.ndarray, offsets: np.ndarray) -> None:
    offsets[0] = size = 0
    for i in range(len(spans.starts)):
        size = copy_bytes(spans.data, spans.starts[i], spans.ends[i], data, size)
        offsets[i + 1] = size


@inline
def leading_bytes(data: np.ndarray, start: int, count: int) -> np.uint64:
    """Up to eight of the `count` bytes from `start` on, as a little-endian number."""
    count = max(0, min(count, 8))
    if start + 8 <= len(data):
        half = np.uint64(4 * count)  # Two shifts, as one by 64 is undefined.
        return load8(data, start) & ~(np.uint64(0xFFFFFFFFFFFFFFFF) << half << half)
    value = np.uint64(0)
    for i in range(count):
        value |= np.uint64(data[start + i]) << np.uint64(8 * i)
    return value


@inline
def char_at(data: np.ndarray, at: int) -> tuple[int, int]:
    """The code point that starts at byte `at`, and where the next one starts."""
    first = data[np.uintp(at)] & 0xFF  # The mask makes it a signed number.
    if first < 0x80:
        return first, at + 1
    second = data[np.uintp(at + 1)] & 0x3F
    if first < 0xE0:
        return (first & 0x1F) << 6 | second, at + 2
    third = data[np.uintp(at + 2)] & 0x3F
    if first < 0xF0:
        return (first & 0x0F) << 12 | second << 6 | third, at + 3
    point = (first & 0x07) << 18 | second << 12 | third << 6 | data[at + 3] & 0x3F
    return min(point, 0x10FFFF), at + 4
