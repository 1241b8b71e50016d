"""Takes finished chunks in order, and stages them as shards with a checkpoint after each."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from pipeline import limits
from pipeline.columns import TOKEN_COLUMNS, token_parts, widest
from pipeline.engine.chunk import Chunk, Position
from pipeline.engine.counts import Counts
from pipeline.stages.base import Memory
from pipeline.store import files
from pipeline.store.files import Encoded, StreamFile
from pipeline.store.folder import Folder
from pipeline.store.manifest import Files, Manifest
from pipeline.store.shards import Shards, index_table
from pipeline.store.vocabulary import Tally, WordCounter, tally


class Packed(NamedTuple):
    """A chunk as bytes for each kind of file. Packing is the part of writing that is parallel."""

    chunk: Chunk
    encoded: dict[str, Encoded]
    sizes: dict[str, int]
    tallies: list[Tally]


def pack(chunk: Chunk) -> Packed:
    batch = chunk.batch
    batches = {f"fingerprints-{step}": _journal_batch(j) for step, j in chunk.journals.items()}
    batches["shards"] = batch
    if chunk.drops:
        batches["drops"] = pa.concat_batches(chunk.drops)
    encoded = {kind: files.encode(content) for kind, content in batches.items() if len(content)}
    if not len(batch):
        return Packed(chunk, encoded, {}, [])
    header, body, rows = encoded["shards"]
    sizes = {"header": header.size, "bytes": body.size, "rows": rows}
    sizes["checksum"] = files.checksum(header, body)
    for name in ("tokens", "terms"):
        sizes[name] = len(token_parts(batch[name])[0]) if name in batch.schema.names else 0
    chunk.batch, chunk.drops, chunk.journals = batch.slice(0, 0), [], {}
    return Packed(chunk, encoded, sizes, _tally(batch))


def _tally(batch: pa.RecordBatch) -> list[Tally]:
    return tally(batch, [name for name in TOKEN_COLUMNS if name in batch.schema.names])


def _journal_batch(journal: np.ndarray) -> pa.RecordBatch:
    rows = pa.FixedSizeListArray.from_arrays(journal.ravel(), journal.shape[1])
    return pa.record_batch({"entry": rows})


class Writer:
    """Continues `base`, which is the corpus to append to or an empty manifest."""

    def __init__(self, folder: Folder, base: Manifest, build: str | None) -> None:
        self._folder, self._base, self._build = folder, base, build
        self._words, self._schema = WordCounter(), pa.schema([])
        self._index: list[dict[str, int]] = []
        self._open: dict[str, StreamFile] = {}
        self._part = self._empty_part()
        self._parts = folder.checkpoints(build)
        # Waiting for the disk overlaps with the next shard's work.
        self._saver = ThreadPoolExecutor(1)
        self._saving: Future[None] | None = None
        #: The books of this run, and what its readers recognised, interrupted attempts included.
        self.counts = Counts.zero([stage.name for stage in base.counts.stages[1:]])
        self.reports: dict[int, dict[str, Any]] = {}
        self.position = Position()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._saver.shutdown()
        for file in self._open.values():
            file.abandon()

    def recall(self, memories: dict[int, Memory]) -> None:
        """Bring the vocabulary and the ordered stages up to where the stored work ends."""
        folder, base = self._folder, self._base
        if base.files:
            shards = Shards(folder.path, base.files)
            self._index, self._schema = shards.index.to_pylist(), shards.schema
            (table,) = files.read_checked(folder.path, base.files["vocabulary"][0])
            self._words.add_table(table)
        staged = self._staged_files()
        for entry in staged.get("shards", []):
            for batch in files.read_checked(folder.staging, entry):
                self._schema = widest(self._schema, batch.schema)
                self._words.add(_tally(batch))
        for root, listed in ((folder.path, base.files), (folder.staging, staged)):
            for step, memory in memories.items():
                for entry in listed.get(f"fingerprints-{step}", []):
                    for batch in files.read_checked(root, entry):
                        memory.restore(np.array(batch[0].values).reshape(len(batch), -1))
        for part in self._parts:
            self.counts.include(Counts.from_json(part["counts"]))
            self.reports |= {int(source): report for source, report in part["reports"].items()}
            self.position = Position(*part["end"])

    def write(self, packed: Packed) -> None:
        chunk, encoded = packed.chunk, packed.encoded
        if "shards" in encoded:
            self._schema = widest(self._schema, chunk.batch.schema)
            shard = self._open.get("shards")
            if shard and not shard.header.equals(encoded["shards"].header):
                self._end_part()  # A file has one schema.
        for kind, batch in encoded.items():
            if kind not in self._open:
                number = len(self._base.files.get(kind, [])) + sum(
                    kind in part["kinds"] for part in self._parts
                )
                self._open[kind] = StreamFile(self._folder.staging, kind, number, batch.header)
            if kind == "shards":
                self._part["index"].append(packed.sizes | {"offset": self._open[kind].size})
            self._open[kind].append(batch)
        self._words.add(packed.tallies)
        self.counts.include(chunk.counts)
        self.reports |= chunk.reports
        self._part["counts"].include(chunk.counts)
        self._part["reports"] |= chunk.reports
        self._part["end"] = chunk.end
        self._part["size"] += chunk.size
        if self._part["size"] >= limits.SHARD_BYTES:
            self._end_part()

    def finish(self) -> None:
        """Make all that was written a checkpoint."""
        if self._part["end"]:
            self._end_part()
        if self._saving:
            self._saving.result()

    def manifest(self, inputs: Sequence[dict[str, Any]]) -> Manifest:
        """Stage the index and the vocabulary, and describe the whole corpus."""
        base, staging = self._base, self._folder.staging
        listed = {kind: list(entries) for kind, entries in base.files.items()}
        for kind, entries in self._staged_files().items():
            listed[kind] = listed.get(kind, []) + entries
        shards = enumerate(
            (p for p in self._parts if p["index"]), len(base.files.get("shards", []))
        )
        index = self._index + [row | {"shard": n} for n, part in shards for row in part["index"]]
        listed["index"] = [files.write_batch(staging, "index", index_table(index, self._schema))]
        listed["vocabulary"] = [files.write_batch(staging, "vocabulary", self._words.table())]
        counts = Counts.from_json(base.counts.to_json())
        counts.include(self.counts)
        return Manifest(base.recipe, counts, [*base.inputs, *inputs], listed)

    def _staged_files(self) -> Files:
        staged: Files = {}
        for part in self._parts:
            for kind, entry in part["files"].items():
                staged.setdefault(kind, []).append(entry)
        return staged

    def _empty_part(self) -> dict[str, Any]:
        counts = Counts.zero([stage.name for stage in self._base.counts.stages[1:]])
        return {"index": [], "counts": counts, "reports": {}, "size": 0, "end": None}

    def _end_part(self) -> None:
        if self._saving:
            self._saving.result()
        part, opened = self._part, self._open
        part |= {"build": self._build, "counts": part["counts"].to_json(), "kinds": list(opened)}
        self._saving = self._saver.submit(self._save, len(self._parts), part, opened)
        self._parts.append(part)
        self._part, self._open = self._empty_part(), {}

    def _save(self, number: int, part: dict[str, Any], opened: dict[str, StreamFile]) -> None:
        part["files"] = {kind: file.finish() for kind, file in opened.items()}
        if self._build:
            self._folder.save_checkpoint(number, part)
