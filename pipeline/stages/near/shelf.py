"""Rows of numbers by their position: the recent ones in memory, the rest on disk."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np


class Shelf:
    def __init__(self, width: int, in_memory: int, scratch: Iterator[Path]) -> None:
        self._recent = np.empty((in_memory, width), np.uint64)
        self._scratch = scratch
        self._files: list[Path] = []
        self.count = 0

    def extend(self, rows: np.ndarray) -> None:
        while len(rows):
            used = self.count % len(self._recent)
            fitting, rows = np.split(rows, [len(self._recent) - used])
            self._recent[used : used + len(fitting)] = fitting
            self.count += len(fitting)
            if self.count % len(self._recent) == 0:
                self._files.append(next(self._scratch))
                self._files[-1].write_bytes(self._recent.data)

    def take(self, positions: np.ndarray) -> np.ndarray:
        """Only one file is mapped at a time, so that resident memory stays bounded."""
        parts, within = np.divmod(positions, len(self._recent))
        rows = np.empty((len(positions), self._recent.shape[1]), np.uint64)
        for part in np.unique(parts).tolist():
            stored = self._recent
            if part < len(self._files):
                stored = np.memmap(self._files[part], np.uint64, "r", shape=stored.shape)
            rows[parts == part] = stored[within[parts == part]]
        return rows
