"""`Stream.write`: decide what is left to do, do it, and commit."""

import json
import logging
import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from tqdm import tqdm

from pipeline.engine.counts import Counts
from pipeline.engine.run import Run
from pipeline.errors import CorpusError, InputError
from pipeline.readers.source import Source
from pipeline.stages.base import Stage
from pipeline.store import files, planning
from pipeline.store.folder import Folder
from pipeline.store.manifest import Manifest, digest
from pipeline.store.planning import Input
from pipeline.store.writer import Writer, pack

log = logging.getLogger("pipeline")


def build(
    sources: Sequence[Source],
    stages: Sequence[Stage],
    path: str | os.PathLike[str],
    mode: str,
    workers: int | None,
    max_bad: float,
    progress: bool,
) -> Counts:
    """`mode` is create, overwrite or append. Gives the books of what this call added."""
    recipe = json.loads(json.dumps([stage.description() for stage in stages]))
    nothing = Counts.zero([stage.name for stage in stages])
    with Folder(Path(path).expanduser(), mode == "overwrite") as folder:
        old = folder.manifest()
        inputs = planning.describe_inputs(sources, old)
        identifiable = all(s.identifiable for s in stages) and all(i["digest"] for i in inputs)
        base = Manifest(recipe, nothing)
        if old and mode == "append":
            if difference := planning.recipe_difference(old, recipe):
                raise CorpusError(f"Cannot append to {path}, as {difference}. Use the same recipe.")
            for entry in old.entries():
                files.check_size(folder.path, entry)
            fresh = planning.not_yet_in(old, sources, inputs)
            base, sources, inputs = old, [s for s, _ in fresh], [i for _, i in fresh]
        elif old and (difference := planning.difference(old, recipe, inputs)):
            if mode != "overwrite":
                raise CorpusError(
                    f"{path} holds another corpus: {difference}. "
                    "Pass --overwrite to replace it, or --append to add new files."
                )
        elif old and identifiable and _is_intact(folder, old):
            sources = []
        if old and not sources:
            log.info("%s is up to date.", path)
            folder.sweep(old)
            return nothing

        essence = [[i[key] for key in ("name", "digest", "options")] for i in inputs]
        name = digest([version("corpusmill"), recipe, essence, base.files])
        with Writer(folder, base, name if identifiable else None) as writer:
            _run(sources, stages, folder, base, writer, workers, progress)
            inputs = [i | writer.reports.get(number, {}) for number, i in enumerate(inputs)]
            _check(sources, inputs, base, writer.counts, max_bad)
            if all(i["path"] is None and planning.holds_records(base, i) for i in inputs):
                log.info("%s already holds these records.", path)
                return nothing
            folder.commit(writer.manifest(inputs))
        return writer.counts


def _is_intact(folder: Folder, manifest: Manifest) -> bool:
    try:
        for entry in manifest.entries():
            files.check_content(folder.path, entry)
    except CorpusError:
        log.info("%s is damaged, and is built again.", folder.path)
        return False
    return True


def _run(
    sources: Sequence[Source],
    stages: Sequence[Stage],
    folder: Folder,
    base: Manifest,
    writer: Writer,
    workers: int | None,
    progress: bool,
) -> None:
    earlier = [known["name"] for known in base.inputs]
    with Run(sources, stages, workers, earlier, folder.staging) as run:
        writer.recall(run.memories)
        if writer.counts.read:
            log.info("Continuing after %s records.", f"{writer.counts.read:,}")
        total = sum(source.size for source in sources) or None
        options = {"unit": "B", "unit_scale": True, "leave": False}
        bar = tqdm(desc="Building", total=total, **options) if progress else None
        try:
            for packed in run.results(pack, writer.position):
                writer.write(packed)
                if bar is not None:
                    bar.set_postfix_str(f"{writer.counts.kept:,} kept", refresh=False)
                    bar.update(max(packed.chunk.progress - bar.n, 0))
        finally:
            if bar is not None:
                bar.close()
        writer.finish()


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
