"""A trained segmenter's weights. As one string they travel inside recipes and other models."""

import base64
import io
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Self
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_hexdigest

from pipeline.errors import SettingError
from pipeline.kernels.cuts import Cuts
from pipeline.kernels.spans import spans_of
from pipeline.kernels.words import WordTable
from pipeline.stages.segment.lexicon import Lexicon, load_lexicon
from pipeline.stages.segment.likeliest import BEGIN, END, MIDDLE, SINGLE
from pipeline.stages.segment.trained.decoding import decode
from pipeline.stages.segment.trained.features import REACH, STATES, Units, describe
from pipeline.store.commits import CommitPoint

VERSION = 1
_MAX_ROWS = 1 << 24


@dataclass(frozen=True)
class SegmenterWeights:
    """`table` has a row of `REACH` by four states for each hashed feature, in single bytes."""

    table: np.ndarray

    #: The tag of each state, in the order of their numbers.
    TAGS: ClassVar[Sequence[str]] = "BEMS"
    #: Feature `k` of unit `i` votes on the units from `i - 1` to `i + REACH - 2`.
    REACH: ClassVar[int] = REACH

    @staticmethod
    def examples(tokens: pa.Array, row_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For a column of gold words: each unit's rows and state, and where each run starts."""
        words = tokens.cast(pa.list_(pa.string())).fill_null([])
        texts = pc.binary_join(words, "")
        units = describe(texts, load_lexicon(True), WordTable(), row_count)
        edges = np.cumsum(pc.binary_length(words.flatten()).to_numpy())
        is_edge = np.zeros(int(edges.max(initial=0)) + 1, np.bool_)
        is_edge[edges] = is_edge[units.starts[units.runs[:-1]]] = True
        return units.rows, _states(units, is_edge), units.runs

    @classmethod
    def rounded(cls, table: np.ndarray, least: float) -> Self:
        """From learnt weights. A row with none as large as `least` is left out."""
        sizes = np.abs(table).max(axis=1)
        kept, scale = np.flatnonzero(sizes >= least), 127 / (sizes.max() or 1)
        rounded = np.zeros(table.shape, np.int8)
        rounded[kept] = np.rint(table[kept] * scale)
        return cls(rounded)

    def cut(self, texts: pa.Array, lexicon: Lexicon, kept_whole: WordTable) -> Cuts:
        units = describe(texts, lexicon, kept_whole, len(self.table))
        return decode(spans_of(texts), units, self.table)

    def to_text(self) -> str:
        used, file = self.table.view(np.int64).any(axis=1), io.BytesIO()
        np.savez_compressed(
            file,
            version=VERSION,
            used=np.packbits(used),
            rows=self.table[used],
        )
        return base64.b64encode(file.getvalue()).decode()


@lru_cache(maxsize=4)
def from_text(text: str) -> SegmenterWeights:
    try:
        with np.load(io.BytesIO(base64.b64decode(text))) as stored:
            if stored["version"] > VERSION:
                raise ValueError("they need a newer corpusmill")
            used = np.unpackbits(stored["used"]).view(np.bool_)
            if len(used).bit_count() != 1 or len(used) > _MAX_ROWS:
                raise ValueError("their table has a wrong size")
            table = np.zeros((len(used), REACH * STATES), np.int8)
            table[used] = stored["rows"]
    except (ValueError, KeyError, EOFError, BadZipFile, zlib.error) as error:
        raise SettingError(f"The trained segmenter's weights cannot be read: {error}.") from None
    return SegmenterWeights(table)


def text_in(folder: Path) -> str:
    """The weights in a saved model. They are kept as JSON, so that no extra is needed here."""
    try:
        manifest = json.loads(CommitPoint(folder, "model.json").path.read_bytes())
        checksum = manifest["files"]["segmenter.json"]
        data = (folder / Path(f"segmenter-{checksum}.json").name).read_bytes()
    except (OSError, ValueError, KeyError, TypeError):
        raise SettingError(
            f"{folder} holds no finished segmenter. "
            "Give the folder that `corpusmill train segmenter --out` wrote."
        ) from None
    if xxh3_64_hexdigest(data) != checksum:
        raise SettingError(f"The segmenter in {folder} is damaged. Copy or train it again.")
    return json.loads(data)["weights"]


def _states(units: Units, is_edge: np.ndarray) -> np.ndarray:
    by_edges = np.array([[MIDDLE, END], [BEGIN, SINGLE]], np.int64)
    return by_edges[is_edge[units.starts].astype(np.intp), is_edge[units.ends].astype(np.intp)]
