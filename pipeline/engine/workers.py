"""Parallel work whose results arrive in input order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self, TypeVar

from pipeline.errors import SettingError

T = TypeVar("T")
R = TypeVar("R")


def available_cores() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Workers:
    """Threads shared by all the parallel steps of one run. One worker means no thread at all."""

    def __init__(self, count: int | None) -> None:
        if count is not None and count < 1:
            raise SettingError(f"workers must be 1 or more, not {count}.")
        self.count = count or available_cores()
        self._pool = ThreadPoolExecutor(self.count, thread_name_prefix="corpusmill")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Like the built-in `map`, with a bounded number of items under way."""
        if self.count == 1:
            yield from map(function, items)
            return
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(self._pool.submit(function, item))
            if len(running) > self.count + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
