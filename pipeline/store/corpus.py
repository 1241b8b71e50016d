"""A finished corpus."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.columns import TOKEN_COLUMNS, Record, plain, to_records, token_lists, token_parts
from pipeline.engine.books import DROPS
from pipeline.errors import CorpusError, SettingError, require_extra
from pipeline.kernels.fingerprints import fingerprint
from pipeline.report import render_report
from pipeline.stages.functions import Functions
from pipeline.store import files
from pipeline.store.commits import CommitPoint
from pipeline.store.exporting import Destination, export, writing
from pipeline.store.manifest import MANIFEST, WORK, Manifest, digest
from pipeline.store.shards import Shards
from pipeline.store.vocabulary import Vocabulary, WordCounter, select, tally
from pipeline.tokenizer import Tokenizer
from pipeline.urls import PathLike, locate


class Index(NamedTuple):
    """The size of each record batch."""

    rows: np.ndarray
    tokens: np.ndarray
    terms: np.ndarray


class _Share(NamedTuple):
    """The rows whose text hashes, under `seed`, to a number from `low` to below `high`."""

    seed: int
    low: float
    high: float


class Corpus:
    """Reads a corpus folder. Sizes are checked at once, and each batch's checksum on first use."""

    def __init__(self, path: PathLike) -> None:
        place = locate(path)
        #: A `Path`, or a `Url`.
        self.path: Any = place.absolute() if isinstance(place, Path) else place
        self.manifest = Manifest.load(self.path)
        files.check_sizes(self.path, self.manifest.entries())
        self._shards = Shards(self.path, self.manifest.files)
        self._shares: tuple[_Share, ...] = ()
        #: What the builds of the whole corpus read, kept and dropped.
        self.counts = self.manifest.counts
        self.schema: pa.Schema = self._shards.schema
        self.columns: list[str] = self.schema.names

    @staticmethod
    def is_at(path: PathLike) -> bool:
        """Whether `path` is the folder of a corpus, sound or not, rather than raw input."""
        if isinstance(folder := locate(path), Path):
            if (folder / WORK).is_dir():
                return True
            if not (folder / "shards").is_dir():  # Other programs write a manifest.json too.
                return False
        return CommitPoint(folder, MANIFEST).path.is_file()

    def __len__(self) -> int:
        return int(self.index.rows.sum())

    def __iter__(self) -> Iterator[Record]:
        for batch in self.batches():
            yield from to_records(batch)

    def __repr__(self) -> str:
        return f"<Corpus {self.path}: {len(self):,} records of {', '.join(self.columns)}>"

    @property
    def word_column(self) -> str:
        """The column that word vectors and bag models read."""
        return "terms" if "terms" in self.columns else "tokens"

    @property
    def identity(self) -> str:
        """Equal for two corpora only if they hold the same records."""
        return digest([self.manifest.files["shards"], self._shares])

    @cached_property
    def index(self) -> Index:
        if not self._shares:
            return Index(*(self._shards.index[name].to_numpy() for name in Index._fields))
        sizes = np.zeros((3, len(self._shards.index)), np.int64)
        for number in range(sizes.shape[1]):
            batch = self._shards.read(number)
            chosen = self._chosen(batch)
            sizes[0, number] = chosen.sum()
            for row, name in ((1, "tokens"), (2, "terms")):
                if name in self.columns:
                    sizes[row, number] = np.diff(token_parts(batch[name])[2])[chosen].sum()
        return Index(*sizes)

    def read_batch(self, number: int, columns: Sequence[str] | None = None) -> pa.RecordBatch:
        """One record batch. Unless this is a split, it points into the mapped file."""
        stored = self._shards.read(number)
        batch = stored if columns is None else stored.select(self._known(columns))
        return batch.filter(self._chosen(stored)) if self._shares else batch

    def row_numbers(self, number: int) -> np.ndarray:
        """Where the rows of that batch stand in the whole corpus, from 0."""
        rows = np.arange(*self._shards.first_rows[number : number + 2])
        return rows[self._chosen(self._shards.read(number))] if self._shares else rows

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        batches = (self.read_batch(number, columns) for number in range(len(self._shards.index)))
        return (batch for batch in batches if len(batch))

    def token_lists(self, column: str | None = None) -> Iterable[list[str]]:
        """Each record's words. It can be iterated again and again, as gensim needs."""
        columns = self._known([column or self.word_column])
        return _Again(lambda: (row for b in self.batches(columns) for row in token_lists(b[0])))

    def drops(self) -> Iterator[Record]:
        """Each record that the builds dropped, with its place, reason and text."""
        for batch in self.drop_batches():
            yield from to_records(batch)

    def drop_batches(self) -> Iterator[pa.RecordBatch]:
        for entry in self.manifest.files.get("drops", []):
            yield from files.read_checked(self.path, entry)

    def split(self, *shares: float, seed: int = 0) -> tuple["Corpus", ...]:
        """Views: the rest, then one for each held-out share. `split(0.1)` gives 90% and 10%.

        A record's side depends on its text and `seed` alone, so equal texts stay together and
        nothing changes sides when the corpus grows. Shares that sum to 1 leave no rest.
        """
        if not shares or min(shares) <= 0 or max(shares) >= 1 or sum(shares) > 1 + 1e-9:
            raise SettingError("split takes shares between 0 and 1 that sum to at most 1.")
        rest = [1 - sum(shares)] if sum(shares) < 1 - 1e-9 else []
        edges = [0.0, *np.cumsum([*rest, *shares])[:-1].tolist(), 1.0]
        # A split of a split must not reuse the hashes that made it.
        seed = int(digest([seed, len(self._shares)]), 16)
        views = []
        for low, high in pairwise(edges):
            view = copy.copy(self)
            view._shares = (*self._shares, _Share(seed, low, high))
            vars(view).pop("index", None)
            views.append(view)
        return tuple(views)

    def vocabulary(
        self, column: str | None = None, min_count: int = 1, max_size: int | None = None
    ) -> Vocabulary:
        """The words of a token column, the characters of `text`, or the classes of `label`."""
        (column,) = self._known([column or self.word_column])
        if column in TOKEN_COLUMNS and not self._shares:
            (table,) = files.read_checked(self.path, self.manifest.files["vocabulary"][0])
        else:
            counter = WordCounter()
            for batch in self.batches([column]):
                counter.add(tally(batch, [column]))
            table = counter.table()
        return select(table, column, min_count, max_size)

    def tokenizer(self, functions: Functions = ()) -> Tokenizer:
        """What turns raw text into this corpus's text and tokens."""
        return Tokenizer.of_build(self.manifest.recipe, self.counts, functions)

    def verify(self) -> None:
        """Read every file against its checksum. The error names all that are damaged."""
        problems = []
        for entry in self.manifest.entries():
            try:
                files.check_content(self.path, entry)
            except CorpusError as error:
                problems.append(str(error))
        if problems:
            raise CorpusError("\n".join(problems))

    def summary(self) -> dict[str, Any]:
        """The counts, sizes, inputs and recipe, as JSON values."""
        hidden = ("stamp", "options", "path")
        return {
            **self.counts.to_json(),
            "tokens": int(self.index.tokens.sum()),
            "terms": int(self.index.terms.sum()),
            "distinct_tokens": self.manifest.files["vocabulary"][0]["rows"],
            "columns": self.columns,
            "shards": len(self.manifest.files["shards"]),
            "bytes": sum(entry["bytes"] for entry in self.manifest.entries()),
            "inputs": [
                {k: v for k, v in i.items() if k not in hidden} for i in self.manifest.inputs
            ],
        }

    def export(
        self,
        out: Destination,
        format: str | None = None,
        *,
        dropped: bool = False,
        column: str = "text",
    ) -> None:
        """Write the records, or the drop log, to a path or a binary file as jsonl or parquet, or
        one `column` of them as txt. The format is the path's suffix, or else jsonl."""
        batches = self.drop_batches() if dropped else self.batches()
        export(batches, DROPS if dropped else self.schema, out, format, column)

    def report(self, out: Destination) -> None:
        """Write one self-contained HTML page about the corpus and what its builds dropped."""
        page = render_report(self)
        with writing(out) as file:
            file.write(page.encode())

    def to_dataset(self) -> Any:
        """A Hugging Face `datasets.Dataset` of these records, in memory."""
        require_extra("hf", "datasets")
        from datasets import Dataset

        schema = plain(self.schema)
        table = pa.Table.from_batches((batch.cast(schema) for batch in self.batches()), schema)
        return Dataset(table, fingerprint=self.identity)

    def _known(self, columns: Sequence[str]) -> list[str]:
        for column in set(columns) - set(self.columns):
            fix = " Build it with a Segment stage." if column == "tokens" else ""
            raise CorpusError(
                f"{self.path} has no column '{column}', only {', '.join(self.columns)}.{fix}"
            )
        return list(columns)

    def _chosen(self, batch: pa.RecordBatch) -> np.ndarray:
        chosen = np.ones(len(batch), np.bool_)
        for seed, low, high in self._shares:
            draws = (fingerprint(batch["text"], seed)[:, 0] >> np.uint64(11)) / 2**53
            chosen &= (low <= draws) & (draws < high)
        return chosen


class _Again:
    def __init__(self, start: Callable[[], Iterator[list[str]]]) -> None:
        self._start = start

    def __iter__(self) -> Iterator[list[str]]:
        return self._start()
