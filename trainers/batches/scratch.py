"""Large arrays that forked processes share, and that do not stay in memory."""

import mmap
import shutil
import tempfile
import weakref
from itertools import accumulate

import numpy as np

from pipeline import CorpusmillError

MEMORY_BYTES = 128 << 20


class Scratch:
    """Arrays of zeros, given as pairs of a type and a length, the widest types first.

    Past `MEMORY_BYTES` they lie in a temporary file without a name, which not even a kill leaves
    behind. Its pages are resident only for as long as the caller keeps the arrays.
    """

    def __init__(self, *shapes: tuple[type, int]) -> None:
        self._shapes = shapes
        sizes = (np.dtype(kind).itemsize * length for kind, length in shapes)
        *self._starts, self._size = accumulate(sizes, initial=0)
        self._memory = mmap.mmap(-1, self._size) if self._size <= MEMORY_BYTES else None
        if self._memory is None:
            # A write to a mapped file on a full disk would kill the process without a word.
            if shutil.disk_usage(folder := tempfile.gettempdir()).free < self._size:
                raise CorpusmillError(
                    f"The corpus's word ids need {self._size / 1e6:,.0f} MB in {folder}. "
                    "Make room, or set TMPDIR to a folder that has it."
                )
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            self._file.truncate(self._size)
            weakref.finalize(self, self._file.close)

    def arrays(self) -> list[np.ndarray]:
        memory = self._memory or mmap.mmap(self._file.fileno(), self._size)
        places = zip(self._shapes, self._starts, strict=True)
        return [np.frombuffer(memory, kind, length, start) for (kind, length), start in places]
