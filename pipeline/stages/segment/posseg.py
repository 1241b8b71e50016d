"""Words with their parts of speech, from `jieba.posseg` itself."""

from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.columns import tokens_from_lists
from pipeline.kernels.cuts import Cuts
from pipeline.kernels.spans import make_spans, spans_of
from pipeline.stages.segment.lexicon import Entry, private_jieba


def cut_with_tags(texts: pa.Array, entries: tuple[Entry, ...]) -> tuple[Cuts, pa.Array]:
    tagger, spans = _tagger(entries), spans_of(texts)
    edges, tags = [], []
    for at, text in zip(spans.starts.tolist(), texts.to_pylist(), strict=True):
        row: list[str] = []
        tags.append(row)
        for word, tag in tagger.cut(text):
            start, at = at, at + len(word.encode())
            if word.strip():
                edges.append((start, at))
                row.append(tag)
    starts, ends = np.array(edges, np.int32).reshape(-1, 2).T
    column = tokens_from_lists(tags)
    return (make_spans(spans.data, starts, ends), column.offsets.to_numpy()), column


@lru_cache(maxsize=2)
def _tagger(entries: tuple[Entry, ...]) -> Any:
    tokenizer, _ = private_jieba(entries)
    return import_module("jieba.posseg").POSTokenizer(tokenizer)
