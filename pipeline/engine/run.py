"""One run of a recipe on this machine's threads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, TypeVar

from pipeline.engine import feeding
from pipeline.engine.chunk import Chunk, Position
from pipeline.engine.generating import generate
from pipeline.engine.route import Route, decide
from pipeline.engine.workers import Workers, ahead
from pipeline.readers.source import Source
from pipeline.stages.base import OrderedStage, Stage
from pipeline.stages.functions import Generator

T = TypeVar("T")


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
        self.sources, self._stages = sources, stages
        self.route = Route(stages, [*earlier_sources, *(source.name for source in sources)])
        self.workers = Workers(workers)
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
            self.workers.close()

    def results(self, finish: Callable[[Chunk], T], start: Position | None = None) -> Iterator[T]:
        """`finish` of each chunk from `start` on, in input order. It runs on the workers."""
        start, route, workers = start or Position(), self.route, self.workers
        parcels = feeding.pack(self.sources, start)
        # A user's iterator may be tied to this thread, and a pipe may never answer.
        if workers.count > 1 and all(source.is_stored for source in self.sources):
            parcels = self._cleanup.enter_context(closing(ahead(parcels)))
        parsed = workers.map(feeding.parse, parcels)
        chunks: Iterable[Chunk] = feeding.number(parsed, self.sources, start, route.stage_names)
        *earlier, last = route.legs
        for leg in earlier:
            ready, stage = workers.map(leg.travel, chunks), self._stages[leg.step - 1]
            if isinstance(stage, Generator):
                names, books = route.stage_names, route.books
                chunks = generate(stage, leg.step, ready, names, books, self._scratch)
            else:
                chunks = map(partial(self._decide, leg.step), ready)
        return workers.map(lambda chunk: finish(last.travel(chunk)), chunks)

    def _decide(self, step: int, chunk: Chunk) -> Chunk:
        chunk.pending = decide(self.memories[step], chunk.pending)
        return chunk

    def _scratch_paths(self, parent: Path | None) -> Iterator[Path]:
        """The folder is made only when the first path is asked for."""
        folder = TemporaryDirectory(prefix="corpusmill-", dir=parent, ignore_cleanup_errors=True)
        root = Path(self._cleanup.enter_context(folder))
        yield from (root / f"{number}.scratch" for number in count())
