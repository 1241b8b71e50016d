"""`Stream.write`: decide what is left to do, do it, and commit."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

from tqdm import tqdm

from pipeline.engine.cluster import Cluster
from pipeline.engine.counts import Counts
from pipeline.engine.run import Run
from pipeline.errors import CorpusError, InputError
from pipeline.readers.source import Source
from pipeline.stages.base import Stage
from pipeline.store import files, planning
from pipeline.store.folder import Folder
from pipeline.store.local import LocalFolder
from pipeline.store.manifest import Manifest, digest
from pipeline.store.parts import Packed, pack, write_parts
from pipeline.store.planning import Input
from pipeline.store.remote import RemoteFolder
from pipeline.store.writer import Writer
from pipeline.urls import Location, Url

log = logging.getLogger("pipeline")


@dataclass
class Build:
    stages: Sequence[Stage]
    #: create, overwrite or append.
    mode: str
    workers: int | None
    scheduler: Any
    max_bad: float
    progress: bool

    def write(self, sources: Sequence[Source], path: Location) -> Counts:
        """Gives the books of what this call added."""
        if self.scheduler is not None:
            Cluster.check(sources, self.stages)
        kind = RemoteFolder if isinstance(path, Url) else LocalFolder
        with (
            nullcontext() if self.scheduler is None else Cluster(self.scheduler) as cluster,
            kind(path, self.mode == "overwrite") as folder,
        ):
            return self._write(sources, folder, cluster)

    def _write(self, sources: Sequence[Source], folder: Folder, cluster: Cluster | None) -> Counts:
        recipe = json.loads(json.dumps([stage.description() for stage in self.stages]))
        nothing = Counts.zero([stage.name for stage in self.stages])
        old, base, path = folder.manifest(), Manifest(recipe, nothing), folder.path
        inputs = planning.describe_inputs(sources, old, cluster, self.workers)
        identifiable = all(s.identifiable for s in self.stages) and all(i["digest"] for i in inputs)
        if old and self.mode == "append":
            if difference := planning.recipe_difference(old, recipe):
                raise CorpusError(f"Cannot append to {path}, as {difference}. Use the same recipe.")
            files.check_sizes(path, old.entries())
            fresh = planning.not_yet_in(old, sources, inputs)
            base, sources, inputs = old, [s for s, _ in fresh], [i for _, i in fresh]
        elif old and (difference := planning.difference(old, recipe, inputs)):
            if self.mode != "overwrite":
                raise CorpusError(
                    f"{path} holds another corpus: {difference}. "
                    "Pass --overwrite to replace it, or --append to add new files."
                )
        elif old and identifiable and _is_intact(folder, old):
            old.counts.check(self.max_bad)
            sources = []
        if old and not sources:
            log.info("%s is up to date.", path)
            folder.sweep(old)
            return nothing

        essence = [[i[key] for key in ("name", "digest", "options")] for i in inputs]
        name = digest([version("corpusmill"), recipe, essence, base.files])
        writer = Writer(folder, base, name if identifiable else None)
        earlier = [known["name"] for known in base.inputs]
        with Run(sources, self.stages, self.workers, earlier, folder.scratch) as run:
            self._run(run, writer, folder, cluster)
        inputs = [i | writer.reports.get(number, {}) for number, i in enumerate(inputs)]
        _check(sources, inputs, base, writer.counts, self.max_bad)
        if all(i["path"] is None and planning.holds_records(base, i) for i in inputs):
            log.info("%s already holds these records.", path)
            return nothing
        folder.commit(writer.manifest(inputs))
        return writer.counts

    def _run(self, run: Run, writer: Writer, folder: Folder, cluster: Cluster | None) -> None:
        writer.recall(run.memories)
        if writer.counts.read:
            log.info("Continuing after %s records.", f"{writer.counts.read:,}")
        total = sum(source.size for source in run.sources)
        with _progress_bar(total, writer.counts.kept, self.progress) as show:

            def shown(packed: Packed) -> Packed:
                show(packed.chunk.progress, packed.chunk.counts.kept)
                return packed

            if not cluster:
                chunks = map(shown, run.results(pack, writer.position))
                return writer.write(chunks, run.workers.count)
            for parts in cluster.results(
                run, partial(write_parts, folder.staging), writer.position
            ):
                for part in parts:
                    writer.add(part)
                    show(part["progress"], part["counts"]["kept"])


@contextmanager
def _progress_bar(total: int, kept: int, wanted: bool) -> Iterator[Callable[[int, int], None]]:
    """Gives a function that takes the bytes read so far, and the records newly kept."""
    if not wanted:  # Even a disabled bar starts a thread.
        yield lambda *_: None
        return

    def show(done: int, more: int) -> None:
        nonlocal kept
        bar.set_postfix_str(f"{(kept := kept + more):,} kept", refresh=False)
        bar.update(max(done - bar.n, 0))

    with tqdm(desc="Building", total=total or None, unit="B", unit_scale=True, leave=False) as bar:
        yield show


def _is_intact(folder: Folder, manifest: Manifest) -> bool:
    try:
        folder.check(folder.path, manifest.entries())
    except CorpusError:
        log.info("%s is damaged, and is built again.", folder.path)
        return False
    return True


def _check(
    sources: Sequence[Source], inputs: list[Input], base: Manifest, counts: Counts, max_bad: float
) -> None:
    for source, before in zip(sources, inputs, strict=True):
        # The stamp also moves when, say, a backup links the file. Only content counts.
        if source.identity()["stamp"] != before["stamp"] and source.digest() != before["digest"]:
            raise InputError(f"{source.name} changed while it was read. Build again.")
    counts.check(max_bad)
    if not counts.kept + base.counts.kept:
        dropped = ", ".join(f"{count:,} {reason}" for reason, count in counts.dropped.items())
        raise InputError(
            f"No record is left: all were dropped ({dropped}). 'corpusmill preview' shows why."
            if counts.read
            else "The input holds no records."
        )
