"""manifest.json, the one commit point of a corpus."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from xxhash import xxh3_64_hexdigest

from pipeline.engine.counts import Counts
from pipeline.errors import CorpusError
from pipeline.store.commits import CommitPoint
from pipeline.store.files import FileEntry, damaged
from pipeline.urls import Location

FORMAT, VERSION = "corpusmill corpus", 1
MANIFEST = "manifest.json"
#: Holds the lock and unfinished work, and marks a folder as ours.
WORK = ".corpusmill"

#: Files by kind, which is also their folder: shards, drops, fingerprints-<step>, index, vocabulary.
Files = dict[str, list[FileEntry]]


@dataclass
class Manifest:
    recipe: list[dict[str, Any]]
    counts: Counts
    inputs: list[dict[str, Any]] = field(default_factory=list)
    files: Files = field(default_factory=dict)

    def entries(self) -> Iterator[FileEntry]:
        return (entry for entries in self.files.values() for entry in entries)

    def to_bytes(self) -> bytes:
        content = {"format": FORMAT, "version": VERSION, "counts": self.counts.to_json()}
        content |= {"inputs": self.inputs, "files": self.files, "recipe": self.recipe}
        indent = 1 if len(self.inputs) < 1000 else None  # Indenting is ten times as slow.
        return json.dumps(content | {"checksum": digest(content)}, indent=indent).encode()

    @classmethod
    def load(cls, folder: Location) -> Self:
        if not (path := CommitPoint(folder, MANIFEST).path).is_file():
            raise CorpusError(_why_no_corpus(folder))
        return cls.read(folder, path)

    @classmethod
    def read(cls, folder: Location, path: Location) -> Self:
        try:
            content = json.loads(path.read_bytes())
        except ValueError:
            raise damaged(path, "it is not JSON") from None
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise CorpusError(f"{folder} is not a corpus: its {MANIFEST} is something else's.")
        if content.get("version") != VERSION:
            raise CorpusError(
                f"{folder} has format version {content.get('version')}, and this corpusmill reads "
                f"version {VERSION}. Upgrade corpusmill."
            )
        if content.pop("checksum", None) != digest(content):
            raise damaged(path, "it was changed after it was written")
        counts = Counts.from_json(content["counts"])
        return cls(content["recipe"], counts, content["inputs"], content["files"])


def digest(value: Any) -> str:
    """A short name for a JSON value."""
    return xxh3_64_hexdigest(json.dumps(value, sort_keys=True).encode())


def _why_no_corpus(folder: Location) -> str:
    work = folder / WORK
    if work.is_dir() if isinstance(work, Path) else (work / "mark").is_file():
        return f"The build of {folder} has not finished. Run the same build again to continue it."
    return f"There is no corpus at {folder}. Make one with: corpusmill build INPUT --out DIR"
