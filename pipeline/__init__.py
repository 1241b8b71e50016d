"""Raw files in, clean Arrow shards out.

stream = read("raw/*.csv.gz", text="review") | Normalize() | Dedupe() | Segment()
corpus = stream.write("build/corpus")
"""

from pipeline.engine.counts import Counts
from pipeline.engine.workers import Workers, ahead, available_cores
from pipeline.errors import (
    ClusterError,
    CorpusError,
    CorpusmillError,
    CorpusWarning,
    InputError,
    MissingExtraError,
    SettingError,
    StorageError,
    require_extra,
)
from pipeline.features import Features
from pipeline.inputs import from_records, read
from pipeline.kernels.intrinsics import prefetch
from pipeline.kernels.jit import inline, kernel
from pipeline.previewing import preview
from pipeline.readers.wordlists import read_lines
from pipeline.recipes import Recipe, default_stages
from pipeline.settings import check_choice
from pipeline.stages.base import Stage, Verdict, first_reason
from pipeline.stages.convert import ConvertChinese
from pipeline.stages.decontaminate import Decontaminate
from pipeline.stages.dedupe import Dedupe
from pipeline.stages.filters.characters import FilterScript, FilterSymbols
from pipeline.stages.filters.length import FilterLength
from pipeline.stages.filters.repetition import FilterRepetition
from pipeline.stages.filters.web import FilterWeb
from pipeline.stages.functions import Filter, Map
from pipeline.stages.html import RemoveHtml
from pipeline.stages.mask import Mask
from pipeline.stages.near import NearDedupe
from pipeline.stages.normalize import Normalize
from pipeline.stages.patterns import FilterRegex, Replace
from pipeline.stages.repeated import RemoveRepeated
from pipeline.stages.segment import SEGMENTERS, Segment
from pipeline.stages.segment.scoring import gold_words, score_segmenter
from pipeline.stages.segment.trained.weights import SegmenterWeights
from pipeline.stages.sentences import SplitSentences
from pipeline.stages.stopwords import RemoveStopwords
from pipeline.store.commits import CommitPoint
from pipeline.store.corpus import Corpus
from pipeline.store.vocabulary import Vocabulary, edit_distance
from pipeline.stream import Stream
from pipeline.tagging import Entity, TagScheme, smallest_tokens
from pipeline.tokenizer import Tokenizer
from pipeline.urls import Location, Url, locate

__all__ = [
    "SEGMENTERS",
    "ClusterError",
    "CommitPoint",
    "ConvertChinese",
    "Corpus",
    "CorpusError",
    "CorpusWarning",
    "CorpusmillError",
    "Counts",
    "Decontaminate",
    "Dedupe",
    "Entity",
    "Features",
    "Filter",
    "FilterLength",
    "FilterRegex",
    "FilterRepetition",
    "FilterScript",
    "FilterSymbols",
    "FilterWeb",
    "InputError",
    "Location",
    "Map",
    "Mask",
    "MissingExtraError",
    "NearDedupe",
    "Normalize",
    "Recipe",
    "RemoveHtml",
    "RemoveRepeated",
    "RemoveStopwords",
    "Replace",
    "Segment",
    "SegmenterWeights",
    "SettingError",
    "SplitSentences",
    "Stage",
    "StorageError",
    "Stream",
    "TagScheme",
    "Tokenizer",
    "Url",
    "Verdict",
    "Vocabulary",
    "Workers",
    "ahead",
    "available_cores",
    "check_choice",
    "default_stages",
    "edit_distance",
    "first_reason",
    "from_records",
    "gold_words",
    "inline",
    "kernel",
    "locate",
    "prefetch",
    "preview",
    "read",
    "read_lines",
    "require_extra",
    "score_segmenter",
    "smallest_tokens",
]
