"""Raw files in, clean Arrow shards out.

stream = read("raw/*.csv.gz", text="review") | Normalize() | Dedupe() | Segment()
corpus = stream.write("build/corpus")
"""

from pipeline.engine.counts import Counts
from pipeline.engine.workers import Workers, available_cores
from pipeline.errors import (
    CorpusError,
    CorpusmillError,
    CorpusWarning,
    InputError,
    MissingExtraError,
    SettingError,
    require_extra,
)
from pipeline.inputs import from_records, read
from pipeline.kernels.intrinsics import prefetch
from pipeline.kernels.jit import inline, kernel
from pipeline.previewing import preview
from pipeline.readers.wordlists import read_lines
from pipeline.recipes import Recipe, default_stages
from pipeline.stages.base import Stage, Verdict, first_reason
from pipeline.stages.dedupe import Dedupe
from pipeline.stages.functions import Filter, Map
from pipeline.stages.normalize import Normalize
from pipeline.stages.segment import Segment
from pipeline.stages.stopwords import RemoveStopwords
from pipeline.store.corpus import Corpus
from pipeline.store.vocabulary import Vocabulary
from pipeline.stream import Stream
from pipeline.tokenizer import Tokenizer

__all__ = [
    "Corpus",
    "CorpusError",
    "CorpusWarning",
    "CorpusmillError",
    "Counts",
    "Dedupe",
    "Filter",
    "InputError",
    "Map",
    "MissingExtraError",
    "Normalize",
    "Recipe",
    "RemoveStopwords",
    "Segment",
    "SettingError",
    "Stage",
    "Stream",
    "Tokenizer",
    "Verdict",
    "Vocabulary",
    "Workers",
    "available_cores",
    "default_stages",
    "first_reason",
    "from_records",
    "inline",
    "kernel",
    "prefetch",
    "preview",
    "read",
    "read_lines",
    "require_extra",
]
