"""Parallel work whose results arrive in input order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, Self, TypeVar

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


def ahead(items: Iterator[T], depth: int = 1) -> Generator[T, None, None]:
    """The same items, made on one other thread up to `depth` early. Closing it ends the thread."""

    def next_one() -> list[T]:
        return list(islice(items, 1))

    with ThreadPoolExecutor(1, "corpusmill-ahead") as thread:
        coming = deque(thread.submit(next_one) for _ in range(depth))
        while made := coming.popleft().result():
            coming.append(thread.submit(next_one))
            yield made.pop()


class InTurn:
    """A thread that does jobs in order, with few waiting, and none after one has failed."""

    def __init__(self, most_waiting: int) -> None:
        self._most, self._pool = most_waiting, ThreadPoolExecutor(1, "corpusmill-in-turn")
        self._jobs: deque[Future[Any]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self.close()
        if kind is None and self._jobs:
            self._jobs[-1].result()

    def start(self, job: Callable[..., R], *arguments: Any) -> Future[R]:
        def after(before: Future[Any] | None) -> R:
            if before:
                before.result()
            return job(*arguments)

        while len(self._jobs) >= self._most:
            self._jobs[0].result()
            self._jobs.popleft()
        self._jobs.append(self._pool.submit(after, self._jobs[-1] if self._jobs else None))
        return self._jobs[-1]

    def close(self) -> None:
        """Waits for the jobs that were started."""
        self._pool.shutdown()
