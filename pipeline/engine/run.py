"""One run of a recipe: parallel steps, with an ordered step wherever a stage needs one."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar

from pipeline.engine import feeding
from pipeline.engine.books import Books
from pipeline.engine.chunk import Chunk, Position
from pipeline.engine.generating import generate
from pipeline.engine.places import Places
from pipeline.engine.workers import Workers
from pipeline.errors import SettingError
from pipeline.readers.source import Source
from pipeline.stages.base import OrderedStage, Stage
from pipeline.stages.functions import Generator

T = TypeVar("T")
Task = Callable[[Chunk], None]


class Run:
    """Holds the threads, the scratch files and the ordered stages' memories until it is closed."""

    def __init__(
        self,
        sources: Sequence[Source],
        stages: Sequence[Stage],
        workers: int | None,
        earlier_sources: Sequence[str] = (),
        scratch_in: Path | None = None,
    ) -> None:
        self._sources, self._stages = sources, stages
        self._places = Places([*earlier_sources, *(source.name for source in sources)])
        self._books = Books(stages, self._places)
        self._workers = Workers(workers)
        self._cleanup = ExitStack()
        self._scratch = self._scratch_paths(scratch_in)
        #: By step number.
        self.memories = {
            step: stage.memory(self._scratch)
            for step, stage in enumerate(stages, 1)
            if isinstance(stage, OrderedStage)
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self._workers.close()

    def results(self, finish: Callable[[Chunk], T], start: Position | None = None) -> Iterator[T]:
        """`finish` of each chunk from `start` on, in input order. It runs on the workers."""
        start = start or Position()
        parsed = self._workers.map(feeding.parse, feeding.pack(self._sources, start))
        names = [stage.name for stage in self._stages]
        chunks: Iterable[Chunk] = feeding.number(parsed, self._sources, start, names)
        tasks: list[Task] = [self._books.settle_reading]
        for step, stage in enumerate(self._stages, 1):
            if isinstance(stage, OrderedStage):
                tasks.append(_timed(self._find_keys, step, stage))
                ready = self._workers.map(partial(_perform, tasks), chunks)
                chunks = map(partial(_perform, [_timed(self._decide, step, stage)]), ready)
                tasks = [_timed(self._settle, step, stage)]
            elif isinstance(stage, Generator):
                ready = self._workers.map(partial(_perform, tasks), chunks)
                chunks = generate(stage, step, ready, names, self._books, self._scratch)
                tasks = []
            else:
                tasks.append(_timed(self._apply, step, stage))
        return self._workers.map(lambda chunk: finish(_counted(_perform(tasks, chunk))), chunks)

    def _apply(self, step: int, stage: Stage, chunk: Chunk) -> None:
        self._books.settle(chunk, step, stage.verdict(chunk.batch))

    def _find_keys(self, step: int, stage: OrderedStage, chunk: Chunk) -> None:
        chunk.pending = stage.keys(chunk.batch), self._places.pack(chunk.batch)

    def _decide(self, step: int, stage: OrderedStage, chunk: Chunk) -> None:
        chunk.pending, chunk.journals[step] = self.memories[step].decide(
            chunk.batch, *chunk.pending
        )

    def _settle(self, step: int, stage: OrderedStage, chunk: Chunk) -> None:
        verdict, chunk.pending = chunk.pending, None
        self._books.settle(chunk, step, verdict)

    def _scratch_paths(self, parent: Path | None) -> Iterator[Path]:
        """The folder is made only when the first path is asked for."""
        folder = TemporaryDirectory(prefix="corpusmill-", dir=parent, ignore_cleanup_errors=True)
        root = Path(self._cleanup.enter_context(folder))
        yield from (root / f"{number}.scratch" for number in count())


def _timed(action: Callable[[int, Any, Chunk], None], step: int, stage: Stage) -> Task:
    def task(chunk: Chunk) -> None:
        if len(chunk.batch):
            check_needs(stage, chunk.batch.schema.names)
            started = time.perf_counter()
            action(step, stage, chunk)
            chunk.counts.stages[step].seconds += time.perf_counter() - started

    return task


def _perform(tasks: Sequence[Task], chunk: Chunk) -> Chunk:
    for task in tasks:
        task(chunk)
    return chunk


def _counted(chunk: Chunk) -> Chunk:
    chunk.counts.kept = len(chunk.batch)
    return chunk


def check_needs(stage: Stage, columns: Collection[str]) -> None:
    name = type(stage).__name__
    for column in set(stage.needs) - set(columns):
        maker = {"tokens": "Segment", "terms": "RemoveStopwords"}.get(column)
        fix = f"Put {maker}() before it." if maker else "Ask for it when reading."
        raise SettingError(f"{name} needs the column '{column}'. {fix}")
    if stage.before_tokens and "tokens" in columns:
        raise SettingError(f"{name} works on text that has no tokens yet. Put it before Segment().")
