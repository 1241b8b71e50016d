"""A recipe as legs of work that any thread or machine can do, between its ordered steps."""

import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pipeline.engine.books import Books
from pipeline.engine.chunk import Chunk
from pipeline.engine.places import Places
from pipeline.errors import SettingError
from pipeline.stages.base import Memory, OrderedStage, Stage
from pipeline.stages.functions import Generator

Task = Callable[[Chunk], None]


class Leg(NamedTuple):
    tasks: list[Task]
    #: The ordered stage or generator that it leads to; 0 for the last leg.
    step: int

    def travel(self, chunk: Chunk) -> Chunk:
        for task in self.tasks:
            task(chunk)
        chunk.counts.kept = 0 if self.step else len(chunk.batch)
        return chunk


class Decided(NamedTuple):
    decision: Any
    journal: np.ndarray
    seconds: float


def decide(memory: Memory, pending: Any) -> Decided | None:
    """Turn what a leg left in `Chunk.pending` into what the next leg expects there."""
    if pending is None:
        return None
    started = time.perf_counter()
    return Decided(*memory.decide(*pending), time.perf_counter() - started)


class Route:
    def __init__(self, stages: Sequence[Stage], source_names: Sequence[str]) -> None:
        self.stage_names = [stage.name for stage in stages]
        self._places = Places(source_names)
        self.books = Books(stages, self._places)
        self.legs: list[Leg] = []
        tasks: list[Task] = [self.books.settle_reading]
        for step, stage in enumerate(stages, 1):
            if isinstance(stage, OrderedStage):
                self.legs.append(Leg([*tasks, partial(_timed, self._find_keys, step, stage)], step))
                tasks = [partial(_timed, self._settle, step, stage)]
            elif isinstance(stage, Generator):
                self.legs.append(Leg(tasks, step))
                tasks = []
            else:
                tasks.append(partial(_timed, self._apply, step, stage))
        self.legs.append(Leg(tasks, 0))

    def _apply(self, step: int, stage: Stage, chunk: Chunk) -> None:
        self.books.settle(chunk, step, stage.verdict(chunk.batch))

    def _find_keys(self, step: int, stage: OrderedStage, chunk: Chunk) -> None:
        chunk.pending = stage.keys(chunk.batch), self._places.pack(chunk.batch)

    def _settle(self, step: int, stage: OrderedStage, chunk: Chunk) -> None:
        (decision, chunk.journals[step], seconds), chunk.pending = chunk.pending, None
        chunk.counts.stages[step].seconds += seconds
        self.books.settle(chunk, step, stage.settle(chunk.batch, decision))


def _timed(
    action: Callable[[int, Any, Chunk], None], step: int, stage: Stage, chunk: Chunk
) -> None:
    if len(chunk.batch):
        check_needs(stage, chunk.batch.schema.names)
        started = time.perf_counter()
        action(step, stage, chunk)
        chunk.counts.stages[step].seconds += time.perf_counter() - started


def check_needs(stage: Stage, columns: Collection[str]) -> None:
    name = type(stage).__name__
    for column in set(stage.needs) - set(columns):
        maker = {"tokens": "Segment", "terms": "RemoveStopwords"}.get(column)
        fix = f"Put {maker}() before it." if maker else "Ask for it when reading."
        raise SettingError(f"{name} needs the column '{column}'. {fix}")
    if stage.before_tokens and "tokens" in columns:
        raise SettingError(f"{name} works on text that has no tokens yet. Put it before Segment().")
