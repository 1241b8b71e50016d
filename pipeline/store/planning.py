"""Compares a build with the corpus that is already there."""

from collections.abc import Iterator, Sequence
from itertools import count
from operator import methodcaller
from typing import Any

from pipeline import limits
from pipeline.engine.cluster import Cluster
from pipeline.engine.workers import Workers
from pipeline.errors import CorpusError
from pipeline.readers.source import Source
from pipeline.store.manifest import Manifest

Input = dict[str, Any]


def describe_inputs(
    sources: Sequence[Source], old: Manifest | None, cluster: Cluster | None, workers: int | None
) -> list[Input]:
    """Each source's identity. A file whose stamp is unchanged is not read again for its digest."""
    digests = {str(i.get("stamp")): i["digest"] for i in (old.inputs if old else [])}
    inputs = [source.identity() for source in sources]
    for identity in inputs:
        identity["digest"] = digests.get(str(identity["stamp"])) if identity["stamp"] else None
    unknown = [number for number, identity in enumerate(inputs) if not identity["digest"]]
    unread = [sources[number] for number in unknown]
    found = cluster.digests(unread) if cluster else _digests(unread, workers)
    for number, digest in zip(unknown, found, strict=True):
        inputs[number]["digest"] = digest
    return inputs


def _digests(sources: Sequence[Source], workers: int | None) -> list[str | None]:
    """Threads pay only for large files."""
    is_large = sum(source.size for source in sources[1:]) > len(sources) * limits.CHUNK_BYTES
    with Workers(workers if is_large else 1) as threads:
        return list(threads.map(methodcaller("digest"), sources))


def difference(old: Manifest, recipe: list[dict[str, Any]], inputs: list[Input]) -> str | None:
    """The first way in which a build is known to differ from `old`, in words."""
    if changed := recipe_difference(old, recipe):
        return changed
    if len(old.inputs) != len(inputs):
        return f"it was built from {len(old.inputs):,} inputs, not {len(inputs):,}"
    for before, now in zip(old.inputs, inputs, strict=True):
        if not _same_place(before, now):
            return f"it was built from {before['name']}, not {now['name']}"
        if changed := _change(before, now):
            return changed
    return None


def recipe_difference(old: Manifest, recipe: list[dict[str, Any]]) -> str | None:
    before, now = ([stage["name"] for stage in stages] for stages in (old.recipe, recipe))
    if before != now:
        return f"its stages are {' | '.join(before) or 'none'}, not {' | '.join(now) or 'none'}"
    for was, stage in zip(old.recipe, recipe, strict=True):
        if settings := _differing(was, stage):
            return f"its {stage['name']} stage has another {settings}"
    return None


def not_yet_in(
    old: Manifest, sources: Sequence[Source], inputs: list[Input]
) -> list[tuple[Source, Input]]:
    """The sources that an append has to read."""
    by_place = {key: i for i in old.inputs for key in (i["name"], i["path"]) if key}
    fresh = []
    for source, now in zip(sources, inputs, strict=True):
        if now["path"] is None:  # Records from Python are known by their content alone.
            if not holds_records(old, now):
                name = next(n for n in _names(now["name"]) if n not in by_place)
                by_place[name] = now
                fresh.append((source.named(name), now | {"name": name}))
        elif not (before := by_place.get(now["path"]) or by_place.get(now["name"])):
            fresh.append((source, now))
        elif changed := _change(before, now):
            raise CorpusError(
                f"Cannot append, as {changed}. Put new records in a file with a new name, or "
                "build everything again with --overwrite."
            )
    return fresh


def holds_records(old: Manifest, records: Input) -> bool:
    known = {i["digest"] for i in old.inputs if i["path"] is None}
    return bool(records["digest"]) and records["digest"] in known


def _names(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))


def _same_place(before: Input, now: Input) -> bool:
    return before["name"] == now["name"] or before["path"] == (now["path"] or "")


def _change(before: Input, now: Input) -> str | None:
    if now["digest"] and before["digest"] != now["digest"]:
        return f"{now['name']} has changed since it was read"
    if settings := _differing(before["options"], now["options"]):
        return f"{now['name']} was read with another {settings}"
    return None


def _differing(before: dict[str, Any], now: dict[str, Any]) -> str:
    return " and ".join(key for key in before | now if before.get(key) != now.get(key))
