"""Takes parts in order, makes each a checkpoint, and describes the corpus that they add up to."""

from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.columns import widest
from pipeline.engine.chunk import Position
from pipeline.engine.counts import Counts
from pipeline.engine.workers import InTurn
from pipeline.stages.base import Memory
from pipeline.store import files
from pipeline.store.folder import Folder
from pipeline.store.manifest import Manifest
from pipeline.store.parts import OpenPart, Packed, Part, in_parts
from pipeline.store.shards import Shards, index_table, read_schema
from pipeline.store.vocabulary import WordCounter

_WORKERS_PER_WRITER = 4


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

    def write(self, chunks: Iterable[Packed], workers: int) -> None:
        """Each part is written by a thread of its own, while this one feeds the workers.

        Many workers may run so far ahead of the disk that several parts are written at once.
        """
        most_unsaved = 1 + workers // _WORKERS_PER_WRITER
        recent: deque[tuple[InTurn, OpenPart]] = deque(maxlen=most_unsaved + 1)

        def save(writing: InTurn, finished: Future[Part]) -> None:
            writing.close()
            self.add(finished.result())

        try:
            with InTurn(most_unsaved) as saving:
                for group in in_parts(chunks):
                    writing, part = InTurn(max(4, 2 * workers)), OpenPart(self._folder.staging)
                    recent.append((writing, part))
                    for packed in group:
                        writing.start(part.add, packed)
                    saving.start(save, writing, writing.start(part.finish))
        finally:
            for writing, part in recent:
                writing.close()
                part.abandon()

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
