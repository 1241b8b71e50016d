"""Keeps test data out of training data."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64

from pipeline.columns import PLACE
from pipeline.errors import InputError, SettingError
from pipeline.kernels.shingles import shingles
from pipeline.readers.options import FieldNames
from pipeline.stages.base import Stage, Verdict, first_reason
from pipeline.stages.functions import Map
from pipeline.stages.rewriting import Rewriter
from pipeline.stages.sentences import SplitSentences
from pipeline.urls import PathLike, Url

_FLAGS_PER_KEY = 8


class _Index(NamedTuple):
    #: Sorted, each with the number of its test record among `places`.
    keys: np.ndarray
    owners: np.ndarray
    places: pa.Array
    #: Set at each key's low bits. It spares most searches.
    flags: np.ndarray


@dataclass
class Decontaminate(Stage):
    """Drops a record that equals a test record or shares a run of `ngram` words with one.

    Two Han characters count as a word. `against` holds files, corpora or streams; the other
    settings say how to read the files. Test texts are changed as the earlier stages do it.
    """

    against: PathLike | Sequence[PathLike] | Any
    ngram: int = 13
    text: FieldNames = None
    format: str | None = None
    encoding: str | None = None
    header: bool | None = None

    _earlier = ()

    def __post_init__(self) -> None:
        if not 1 <= self.ngram <= 1000:
            raise SettingError(f"ngram must be from 1 to 1,000, not {self.ngram}.")

    def after(self, earlier: Sequence[Stage]) -> Self:
        bound = replace(self)
        bound._earlier = tuple(earlier)  # type: ignore[assignment]
        bound._index  # noqa: B018  A wrong test file fails now, and no two threads load it.
        return bound

    def settings(self) -> dict[str, Any]:
        return {"ngram": self.ngram, "test_data": xxh3_64(self._index.keys.data).hexdigest()}

    def apply(self, batch: pa.RecordBatch) -> Verdict:
        keys, owners, places, flags = self._index
        hashes, offsets = self._shingles(batch["text"])
        maybe = np.flatnonzero(flags.take(hashes.view(np.int64) & (len(flags) - 1)))
        found = np.searchsorted(keys, hashes[maybe]).clip(max=len(keys) - 1)
        hit = keys[found] == hashes[maybe]
        rows, firsts = np.unique(np.searchsorted(offsets, maybe[hit], "right") - 1, True)
        contaminated = np.zeros(len(batch), np.bool_)
        contaminated[rows] = True
        details = places.take(owners[found[hit][firsts]])
        return Verdict(batch, first_reason(contaminated=contaminated), details=details)

    def _shingles(self, texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        return shingles(texts, 2 * self.ngram, character_weight=1, word_weight=2)

    @cached_property
    def _index(self) -> _Index:
        hashes, sizes, places = [], [], []
        for batch in self._test_batches():
            batch = batch.select([*PLACE, "text"])
            for stage in filter(_reshapes_text, self._earlier):
                batch = stage.verdict(batch).batch
            found, offsets = self._shingles(batch["text"].fill_null(""))
            hashes.append(found.copy())
            sizes.append(np.diff(offsets))
            line, source = (batch[name].cast(pa.string()) for name in ("line", "source"))
            places.append(pc.binary_join_element_wise("matches line", line, "of", source, " "))
        if not hashes:
            raise InputError("Decontaminate was given no test records.")
        keys, firsts = np.unique(np.concatenate(hashes), return_index=True)
        owners = np.searchsorted(np.cumsum(np.concatenate(sizes)), firsts, "right")
        flags = np.zeros(1 << (_FLAGS_PER_KEY * len(keys)).bit_length(), np.bool_)
        flags[keys.view(np.int64) & (len(flags) - 1)] = True
        return _Index(keys, owners, pa.concat_arrays(places), flags)

    def _test_batches(self) -> Iterator[pa.RecordBatch]:
        from pipeline import Corpus, read  # They are built on the stages.

        reading = {name: getattr(self, name) for name in ("text", "format", "encoding", "header")}
        items: Any = self.against if isinstance(self.against, list | tuple) else [self.against]
        for item in items:
            if isinstance(item, str | os.PathLike | Url):
                item = Corpus(item) if Corpus.is_at(item) else read(item, **reading)
            if not hasattr(item, "batches"):
                raise SettingError(f"against takes files, corpora and streams, not {item!r}.")
            yield from item.batches()


def _reshapes_text(stage: Stage) -> bool:
    maps_text = isinstance(stage, Map) and stage.on == "text"
    return maps_text or isinstance(stage, Rewriter | SplitSentences)
