"""A run on a Dask cluster. Text stays on the workers; this process numbers and decides.

A part of the input goes through a chain of tasks: read, parse, then each leg of the route. Every
task leaves a small note for the coordinator, and the next one gets the answer to that note.
"""

import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count, cycle
from operator import attrgetter, methodcaller
from typing import Any, Self, TypeVar

from pipeline.engine import feeding, lanes
from pipeline.engine.chunk import Chunk, Position
from pipeline.engine.lanes import Lane
from pipeline.engine.route import Route, decide
from pipeline.engine.run import Run
from pipeline.errors import ClusterError, SettingError, require_extra
from pipeline.readers.source import Source
from pipeline.stages.base import Memory, Stage
from pipeline.stages.functions import Generator

T = TypeVar("T")
_PATIENCE_SECONDS = 60


@dataclass
class _Job:
    sources: Sequence[Source]
    route: Route
    finish: Callable[[Iterable[Chunk]], Any]


@dataclass
class _Cargo:
    """Dask does not look inside it, as it would in a list or a tuple."""

    items: list[Any]
    note: Any
    size: int

    def __sizeof__(self) -> int:
        return self.size  # Dask weighs this against moving a task.


@dataclass
class _Chain:
    """A part's tasks so far. From the answers, they can be made again."""

    lane: Lane
    number: int
    reader: str
    answers: list[Any] = field(default_factory=list)
    cargo: Any = None
    note: Any = None


class Cluster:
    """`scheduler` is a `distributed.Client`, or the address to open one with."""

    def __init__(self, scheduler: Any) -> None:
        require_extra("dask", "distributed")
        from distributed import Client

        self._client, self._owned = scheduler, not isinstance(scheduler, Client)
        if self._owned:
            try:
                self._client = Client(str(scheduler), timeout=10, set_as_default=False)
            except (OSError, ValueError) as error:
                raise ClusterError(f"No Dask scheduler answers at {scheduler}: {error}") from None
        self._name, self._keys = uuid.uuid4().hex, count()
        self._job: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._job = None
        with suppress(Exception):  # The cluster may be what has failed.
            self._client.run(lanes.forget, self._name, on_error="ignore")
        if self._owned:
            self._client.close()

    @staticmethod
    def check(sources: Sequence[Source], stages: Sequence[Stage]) -> None:
        if any(isinstance(stage, Generator) for stage in stages):
            raise SettingError("A generator stage cannot run on a cluster. Use Map and Filter.")
        for source in sources:
            if not source.is_stored:
                raise SettingError(f"Workers cannot read {source.name}. Save it as a file.")

    def digests(self, sources: Sequence[Source]) -> list[str | None]:
        self._workers()
        futures = self._client.map(methodcaller("digest"), sources, pure=False)
        return [self._result(future) for future in futures]

    def results(
        self, run: Run, finish: Callable[[Iterable[Chunk]], T], start: Position
    ) -> Iterator[T]:
        """`finish` of each part's chunks from `start` on, in input order."""
        from distributed.protocol import pickle

        # As a task, not as scattered data, so that it outlives any worker.
        job = pickle.dumps(_Job(run.sources, run.route, finish))
        self._job = self._submit("job", pickle.loads, job)
        self._window = sum(self._workers().values()) + 1
        chains = self._numbered(self._ahead(self._read(run.sources, start)), start)
        for leg in run.route.legs[:-1]:
            chains = self._decided(self._ahead(chains), run.memories[leg.step])
        return map(self._note, self._ahead(chains))

    def _read(self, sources: Sequence[Source], start: Position) -> Iterator[_Chain]:
        """Many lanes are begun at once. The one at the head is read ahead if it proves long."""
        readers = cycle(self._workers())
        every = lanes.lanes(self._name, sources, start)
        for first in self._ahead(self._begun(_Chain(lane, 0, next(readers))) for lane in every):
            yield from self._lane_from(first)

    def _lane_from(self, chain: _Chain) -> Iterator[_Chain]:
        # Each later part goes to whichever worker reads the lane by then.
        later = self._ahead(self._begun(_Chain(chain.lane, n, chain.reader)) for n in count(1))
        while self._note(chain):
            yield self._continued(chain, None)
            chain = next(later)
        yield self._continued(chain, None)

    def _numbered(self, chains: Iterable[_Chain], position: Position) -> Iterator[_Chain]:
        for chain in chains:
            before = position
            for piece in self._note(chain):
                position = position.after(*piece)
            yield self._continued(chain, before)

    def _decided(self, chains: Iterable[_Chain], memory: Memory) -> Iterator[_Chain]:
        for chain in chains:
            yield self._continued(chain, [decide(memory, keys) for keys in self._note(chain)])

    def _ahead(self, chains: Iterable[_Chain]) -> Iterator[_Chain]:
        waiting: deque[_Chain] = deque()
        for chain in chains:
            waiting.append(chain)
            if len(waiting) > self._window:
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()

    def _begun(self, chain: _Chain) -> _Chain:
        arguments = self._job, chain.lane, chain.number, self._window
        chain.cargo = self._submit("read", _read, *arguments, workers=[chain.reader], priority=1)
        chain.note = self._submit("note", attrgetter("note"), chain.cargo, priority=2)
        return chain

    def _continued(self, chain: _Chain, answer: Any) -> _Chain:
        step = len(chain.answers)
        chain.answers.append(answer)
        arguments = self._job, step, chain.cargo, _Cargo([], answer, 0)
        chain.cargo = self._submit(f"step{step}", _advance, *arguments, priority=-step)
        chain.note = self._submit("note", attrgetter("note"), chain.cargo, priority=2)
        return chain

    def _note(self, chain: _Chain) -> Any:
        """Dask repeats lost tasks by itself, but not a read that is pinned to a lost worker."""
        while True:
            with suppress(TimeoutError):
                return self._result(chain.note, timeout=1)
            if chain.note.done():
                return self._result(chain.note)
            if chain.reader not in (workers := self._workers()):
                chain.reader = min(workers)
                answers, chain.answers = chain.answers, []
                self._begun(chain)
                for answer in answers:
                    self._continued(chain, answer)

    def _submit(self, name: str, function: Any, *arguments: Any, **options: Any) -> Any:
        key = f"corpusmill-{name}-{self._name}{next(self._keys):08x}"
        with self._explained():
            return self._client.submit(function, *arguments, key=key, **options)

    def _result(self, future: Any, timeout: float | None = None) -> Any:
        with self._explained():
            return future.result(timeout)

    def _workers(self) -> dict[str, int]:
        """Each worker's threads."""
        with self._explained(), suppress(TimeoutError):
            self._client.wait_for_workers(1, _PATIENCE_SECONDS)
            return self._client.nthreads()
        raise ClusterError(f"The cluster has had no worker for {_PATIENCE_SECONDS} s.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError, FutureCancelledError
        from distributed.comm import CommClosedError

        try:
            yield
        except (KilledWorker, ClosedClientError, FutureCancelledError, CommClosedError) as error:
            raise ClusterError(
                f"The cluster failed: {error} Run the same build again to continue it."
            ) from None


def _read(job: _Job, lane: Lane, number: int, threads: int) -> _Cargo:
    chunks, has_more = lanes.read_part(lane, job.sources, number, threads)
    return _Cargo(chunks, has_more, sum(parcel.piece.size for chunk in chunks for parcel in chunk))


def _advance(job: _Job, step: int, cargo: _Cargo, answer: _Cargo) -> _Cargo:
    """It leaves `cargo` as it is, as Dask may run it twice."""
    if step == 0:
        parsed = list(map(feeding.parse, cargo.items))
        pairs = (pair for each in parsed for pair in zip(each.parcels, each.rows, strict=True))
        return _Cargo(parsed, [(p.source, p.number, rows) for p, rows in pairs], cargo.size)
    if step == 1:
        chunks = list(feeding.number(cargo.items, job.sources, answer.note, job.route.stage_names))
    else:
        chunks = [chunk.copy() for chunk in cargo.items]
        for chunk, decided in zip(chunks, answer.note, strict=True):
            chunk.pending = decided
    leg = job.route.legs[step - 1]
    if not leg.step:
        return _Cargo([], job.finish(map(leg.travel, chunks)), 0)
    return _Cargo(chunks, [leg.travel(chunk).pending for chunk in chunks], cargo.size)
