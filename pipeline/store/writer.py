"""Takes parts in order, makes each a checkpoint, and describes the corpus that they add up to."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.columns import widest
from pipeline.engine.chunk import Position
from pipeline.engine.counts import Counts
from pipeline.stages.base import Memory
from pipeline.store import files
from pipeline.store.folder import Folder
from pipeline.store.manifest import Manifest
from pipeline.store.parts import OpenPart, Packed, Part, Parting
from pipeline.store.shards import Shards, index_table, read_schema
from pipeline.store.vocabulary import WordCounter


class Writer:
    """Continues `base`, which is the corpus to append to or an empty manifest."""

    def __init__(self, folder: Folder, base: Manifest, build: str | None) -> None:
        self._folder, self._base = folder, base
        self._words, self._schema = WordCounter(), pa.schema([])
        self._files = {kind: list(entries) for kind, entries in base.files.items()}
        self._index: list[dict[str, int]] = []
        #: The books of this run, and what its readers recognised, interrupted attempts included.
        self.counts = Counts.zero([stage.name for stage in base.counts.stages[1:]])
        self.reports: dict[int, dict[str, Any]] = {}
        self.position = Position()
        if base.files:
            shards = Shards(folder.path, base.files)
            self._index, self._schema = shards.index.to_pylist(), shards.schema
            self._words.add_table(*files.read_checked(folder.path, base.files["vocabulary"][0]))
        self._earlier = folder.checkpoints(build)
        for part in self._earlier:
            self._include(part)

    def recall(self, memories: dict[int, Memory]) -> None:
        """Bring the ordered stages up to where the stored work ends."""
        for step, memory in memories.items():
            kind = f"fingerprints-{step}"
            stored = [(self._folder.path, entry) for entry in self._base.files.get(kind, [])]
            staged = [part["files"][kind] for part in self._earlier if kind in part["files"]]
            for root, entry in (*stored, *((self._folder.staging, entry) for entry in staged)):
                for batch in files.read_checked(root, entry):
                    memory.restore(np.array(batch[0].values).reshape(len(batch), -1))

    def add(self, part: Part) -> None:
        self._include(part)
        self._folder.save_checkpoint(part)

    def write(self, chunks: Iterable[Packed]) -> None:
        """One thread writes and another waits for the disk, while this one feeds the workers."""

        def save(part: OpenPart) -> None:
            saving.start(lambda: self.add(part.finish()))

        parting = Parting(self._folder.staging, save)
        try:
            with _InTurn(1) as saving, _InTurn(4) as writing:
                for packed in chunks:
                    writing.start(parting.add, packed)
                writing.start(parting.flush)
        finally:
            parting.abandon()

    def manifest(self, inputs: Sequence[dict[str, Any]]) -> Manifest:
        """Stage the index and the vocabulary, and describe the whole corpus."""
        base, listed = self._base, dict(self._files)
        tables = {
            "index": index_table(self._index, self._schema),
            "vocabulary": self._words.table(),
        }
        for kind, table in tables.items():
            listed[kind] = [
                files.published(files.write_batch(self._folder.staging, kind, table), 0)
            ]
        counts = Counts.from_json(base.counts.to_json())
        counts.include(self.counts)
        return Manifest(base.recipe, counts, [*base.inputs, *inputs], listed)

    def _include(self, part: Part) -> None:
        if part["schema"]:
            self._schema = widest(self._schema, read_schema(part["schema"]))
        if part["words"]:
            self._words.add_table(*files.read_checked(self._folder.staging, part["words"]))
        self._index += [
            row | {"shard": len(self._files.get("shards", []))} for row in part["index"]
        ]
        for kind, entry in part["files"].items():
            entries = self._files.setdefault(kind, [])
            entries.append(files.published(entry, len(entries)))
        self.counts.include(Counts.from_json(part["counts"]))
        self.reports |= {int(source): report for source, report in part["reports"].items()}
        self.position = Position(*part["end"])


class _InTurn:
    """A thread that does jobs in order, with few waiting, and none after one has failed."""

    def __init__(self, most_waiting: int) -> None:
        self._most, self._pool = most_waiting, ThreadPoolExecutor(1, "corpusmill-writer")
        self._jobs: deque[Future[None]] = deque()

    def __enter__(self) -> "_InTurn":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._pool.shutdown()
        if kind is None and self._jobs:
            self._jobs[-1].result()

    def start(self, job: Callable[..., None], *arguments: Any) -> None:
        before = self._jobs[-1] if self._jobs else None

        def after_the_one_before() -> None:
            if before:
                before.result()
            job(*arguments)

        while len(self._jobs) >= self._most:
            self._jobs[0].result()
            self._jobs.popleft()
        self._jobs.append(self._pool.submit(after_the_one_before))
