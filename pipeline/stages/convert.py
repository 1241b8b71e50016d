"""Between traditional and simplified Chinese, by OpenCC."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.errors import CorpusWarning
from pipeline.settings import check_choice
from pipeline.stages.base import Verdict
from pipeline.stages.rewriting import Rewriter

CONVERSIONS = "t2s tw2s tw2sp hk2s s2t s2tw s2twp s2hk t2tw tw2t t2hk hk2t".split()


@dataclass
class ConvertChinese(Rewriter):
    """`conversion` is OpenCC's name for it. With `sources`, only the inputs whose names end in one
    of these patterns are converted, as conversion can damage text that needs none."""

    conversion: str = "t2s"
    sources: str | Sequence[str] = ()

    works_on_tokens = True

    def __post_init__(self) -> None:
        check_choice("conversion", self.conversion, CONVERSIONS)
        self.sources = [self.sources] if isinstance(self.sources, str) else list(self.sources)

    @property
    def respells(self) -> bool:  # type: ignore[override]
        return not self.sources

    def check_sources(self, names: Sequence[str]) -> None:
        for pattern in self.sources:
            if not any(_matches(name, pattern) for name in names):
                message = f"No input is named like '{pattern}', so that pattern converts nothing."
                warnings.warn(message, CorpusWarning, stacklevel=3)

    def rewrite(self, texts: pa.Array) -> pa.Array:
        convert = _converter(self.conversion).convert
        return pa.array([text and convert(text) for text in texts.to_pylist()], pa.string())

    def apply(self, batch: pa.RecordBatch) -> Verdict:
        if not self.sources:
            return super().apply(batch)
        if "source" not in batch.schema.names:  # Raw text for a model comes from no source.
            return Verdict(batch)
        names = batch["source"].dictionary.to_pylist()
        named = np.array([any(_matches(name, p) for p in self.sources) for name in names])
        chosen = named[batch["source"].indices.to_numpy()]
        parts = [super().apply(batch.filter(chosen)).batch, batch.filter(~chosen)]
        order = np.argsort(np.argsort(~chosen, kind="stable"))
        return Verdict(pa.concat_batches(parts).take(order))


def _matches(name: str, pattern: str) -> bool:
    return fnmatch(f"/{name}", f"*/{pattern.lstrip('/')}")


@cache
def _converter(conversion: str) -> Any:
    from opencc import OpenCC

    return OpenCC(conversion)
