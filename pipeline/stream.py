"""Sources and the stages that follow them."""

import copy
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline import limits
from pipeline.columns import PLACE, Record, conform, to_records, with_columns
from pipeline.engine.chunk import Chunk
from pipeline.engine.counts import Counts
from pipeline.engine.route import check_needs
from pipeline.engine.run import Run
from pipeline.errors import SettingError
from pipeline.readers.source import Source
from pipeline.stages.base import Stage
from pipeline.stages.functions import Generator
from pipeline.store.building import Build
from pipeline.store.corpus import Corpus
from pipeline.urls import PathLike, locate


class Stream:
    """A recipe that has not run yet. `|` adds a stage, and `+` joins the sources of two streams.

    Each iteration and each `write` reads the sources afresh, and leaves its books in `counts`.
    """

    def __init__(self, sources: Sequence[Source], stages: Sequence[Stage] = ()) -> None:
        self.sources, self.stages = tuple(sources), tuple(stages)
        self.counts = Counts.zero([stage.name for stage in stages])
        given = {frozenset(source.columns) for source in sources}
        self._given = {"source", "record", "line", "text"}.union(*given)
        if len({"tokens" in columns for columns in given}) > 1:
            raise SettingError("Some inputs give tokens and some do not. Build them separately.")

    def __or__(self, step: Stage | Callable[[Iterator[Record]], Any]) -> "Stream":
        stage = as_stage(step).after(self.stages)
        stage.check_sources([source.name for source in self.sources])
        if stage.reveals and any(earlier.masks for earlier in self.stages):
            raise SettingError(
                f"{type(stage).__name__} can uncover personal data. Put Mask after it."
            )
        columns = self._given.union(*(earlier.gives for earlier in self.stages))
        if "*" not in columns:  # What a user's function adds shows only when it runs.
            check_needs(stage, columns)
        longer = copy.copy(self)
        longer.stages = (*self.stages, stage)
        longer.counts = Counts.zero([stage.name for stage in longer.stages])
        return longer

    def __add__(self, other: "Stream") -> "Stream":
        if self.stages or other.stages:
            raise SettingError("Join streams first, then add stages: (a + b) | Normalize().")
        return Stream(self.sources + other.sources)

    def __iter__(self) -> Iterator[Record]:
        for batch in self.batches():
            yield from to_records(batch)

    def batches(
        self,
        *,
        workers: int | None = None,
        max_bad: float = limits.MAX_BAD_SHARE,
        blanks: bool = False,
    ) -> Iterator[pa.RecordBatch]:
        """The records as Arrow record batches, which is much faster than one by one.

        With `blanks`, a record that has no text keeps its place, with an empty one.
        """
        chunks = self._chunks(workers, max_bad)
        return filter(len, (_with_blanks(chunk) if blanks else chunk.batch for chunk in chunks))

    def drops(self, *, workers: int | None = None) -> Iterator[Record]:
        """Run the stream, and give each record that it drops, with its place and reason."""
        for chunk in self._chunks(workers, max_bad=None):
            for batch in chunk.drops:
                yield from to_records(batch)

    def write(
        self,
        path: PathLike,
        *,
        workers: int | None = None,
        scheduler: Any = None,
        append: bool = False,
        overwrite: bool = False,
        max_bad: float = limits.MAX_BAD_SHARE,
        progress: bool = False,
    ) -> Corpus:
        """Store the records as a corpus, or continue where the same call was interrupted.

        If the folder holds this very build, nothing is done. If it holds another, `append` adds
        the inputs that it lacks, and `overwrite` replaces it once the new one is complete.
        `scheduler` is a `distributed.Client`, or a Dask scheduler's address, to run it on.
        """
        if append and overwrite:
            raise SettingError("Choose either append or overwrite.")
        mode = "append" if append else "overwrite" if overwrite else "create"
        build = Build(self.stages, mode, workers, scheduler, max_bad, progress)
        self.counts = build.write(self.sources, locate(path))
        self.counts.warn()
        return Corpus(path)

    def _chunks(self, workers: int | None, max_bad: float | None) -> Iterator[Chunk]:
        self.counts = counts = Counts.zero([stage.name for stage in self.stages])
        with Run(self.sources, self.stages, workers) as run:
            for chunk in run.results(lambda chunk: chunk):
                counts.include(chunk.counts)
                yield chunk
        if max_bad is not None:
            counts.check(max_bad)
            counts.warn()

    def __repr__(self) -> str:
        names = [source.name for source in self.sources]
        inputs = ", ".join(names) if len(names) < 4 else f"{names[0]} and {len(names) - 1:,} more"
        return f"<Stream {' | '.join([inputs, *(stage.name for stage in self.stages)])}>"


def _with_blanks(chunk: Chunk) -> pa.RecordBatch:
    parts = [chunk.batch]
    for drops in chunk.drops:
        places = drops.filter(pc.equal(drops["reason"], "missing_text")).select(list(PLACE))
        if len(places):
            blank = with_columns(places, text=pa.repeat("", len(places)))
            parts.append(conform(blank, chunk.batch.schema))
    if len(parts) == 1:
        return chunk.batch
    batch = pa.concat_batches(parts)
    return batch.take(np.lexsort((batch["record"], batch["source"].indices)))


def as_stage(step: Any) -> Stage:
    if isinstance(step, Stage):
        return step
    if isinstance(step, type) and issubclass(step, Stage):
        raise SettingError(f"Write {step.__name__}(), with its parentheses.")
    if inspect.isgeneratorfunction(step) or inspect.isgeneratorfunction(type(step).__call__):
        return Generator(step)
    raise SettingError(
        f"{step!r} is neither a stage nor a generator function. "
        "Wrap a function of one record in Map(...) or Filter(...)."
    )
