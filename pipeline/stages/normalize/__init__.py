"""One spelling for text that looks the same."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from pipeline.columns import as_strings
from pipeline.stages.normalize.cleaning import clean
from pipeline.stages.rewriting import Rewriter, patch

_MANY = 100
_RUN_OF_MARKS = regex.compile(rf"[\P{{ccc=0}}\u0f73\u0f75\u0f81]{{{_MANY},}}")


@dataclass
class Normalize(Rewriter):
    """Composes to NFC, folds full-width letters and numbers, removes control and stray zero-width
    characters, and makes spaces single and line breaks LF. Drops records that end up empty.

    Chinese punctuation and superscripts stay, and so does case unless `lowercase` is set.
    """

    lowercase: bool = False

    respells = reveals = works_on_tokens = True

    def rewrite(self, texts: pa.Array) -> pa.Array:
        cleaned, unusual, _ = clean(texts, self.lowercase)
        if texts.null_count:
            cleaned = pc.if_else(texts.is_valid(), cleaned, None)
        return patch(cleaned, pa.array(unusual), self._compose)

    def text(self, text: str) -> str:
        """One string, normalised."""
        return self.rewrite(as_strings([text]))[0].as_py()

    def trace(self, text: str) -> tuple[str, list[int]]:
        """The normalised text, and for each of its characters an offset in `text`.

        A last offset follows for the end, so the span `a:b` came from `offsets[a]:offsets[b]`.
        """
        cleaned, _, origins = clean(as_strings([text]), self.lowercase, trace=True)
        starts = np.flatnonzero(np.frombuffer(text.encode(), np.uint8) & 0xC0 != 0x80)
        before = np.searchsorted(starts, origins).tolist()
        plain, offsets = cleaned[0].as_py(), []
        for cluster in regex.finditer(r"\X", plain):
            own = before[cluster.start() : cluster.end()]
            size = len(self._compose(cluster[0]))
            offsets += (own + own[-1:] * size)[:size]
        return self._compose(plain), [*offsets, before[-1] + 1 if before else 0]

    def _compose(self, text: str) -> str:
        if len(text) > _MANY:  # Python sorts a run of marks in quadratic time.
            text = _RUN_OF_MARKS.sub(_sorted_marks, text)
        return unicodedata.normalize("NFC", text.lower() if self.lowercase else text)


def _sorted_marks(run: regex.Match[str]) -> str:
    marks = "".join(unicodedata.normalize("NFD", mark) for mark in run[0])
    return "".join(sorted(marks, key=unicodedata.combining))
