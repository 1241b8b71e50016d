"""How well a segmenter's words agree with gold words."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import pyarrow as pa

from pipeline.columns import token_lists, tokens_from_lists
from pipeline.errors import InputError, SettingError
from pipeline.inputs import read
from pipeline.readers.formats import BY_SUFFIX, suffixes_of
from pipeline.readers.tagged.sentences import joined
from pipeline.stages.normalize import Normalize
from pipeline.stages.segment import Segment
from pipeline.store.corpus import Corpus
from pipeline.tagging import TagScheme
from pipeline.urls import PathLike

Segmenter = Segment | Callable[[str], Iterable[str]]

_WORD_ROLES = frozenset("BIES")


def score_segmenter(
    segmenter: Segmenter, *gold: PathLike | Corpus, **reading: Any
) -> dict[str, float]:
    """Word precision, recall and F1 on files of given tokens, or on corpora built from such.

    A file is taken for lines of words, or of `word/tag`, unless its name or `format` says
    otherwise. `segmenter` is a `Segment`, or any function from a normalised text to its words.
    """
    right = found = total = 0
    for batch in _batches(gold, reading):
        rows = (_visible(words) for words in token_lists(gold_words(batch)))
        sentences = list(filter(None, rows))
        texts = list(map(joined, sentences))
        if isinstance(segmenter, Segment):
            answers = segmenter.cut_batch(texts).to_pylist()
        else:
            answers = map(segmenter, texts)
        for words, tokens in zip(sentences, map(_visible, answers), strict=True):
            if len("".join(tokens)) != len("".join(words)):
                raise SettingError("Only a segmenter that uses each character once can be scored.")
            right += len(_spans(words) & _spans(tokens))
            found, total = found + len(tokens), total + len(words)
    if not total:
        raise InputError("The gold file holds no words.")
    scores = {"precision": right / found, "recall": right / total}
    return scores | {"f1": 2 * right / (found + total), "words": total}


def gold_words(batch: pa.RecordBatch) -> pa.Array:
    """The tokens; or, where characters are tagged B, M, E and S, the words that they spell."""
    if "tokens" not in batch.schema.names:
        raise InputError("Gold words must come as tokens. Use --format words, tagged or conll.")
    tags = batch["tags"] if "tags" in batch.schema.names else None
    names = set() if tags is None else set(tags.values.dictionary.to_pylist())
    if not names or not all(TagScheme.parse(name)[0] in _WORD_ROLES for name in names):
        return batch["tokens"]
    sentences = [
        ["".join(characters[start:end]) for start, end, _ in TagScheme.entities(row)]
        for characters, row in zip(token_lists(batch["tokens"]), token_lists(tags), strict=True)
    ]
    return tokens_from_lists(sentences)


def _batches(
    gold: Iterable[PathLike | Corpus], reading: dict[str, Any]
) -> Iterator[pa.RecordBatch]:
    for source in gold:
        if isinstance(source, Corpus):
            yield from source.batches()
        else:
            suffix, _ = suffixes_of(str(source))
            options: dict[str, Any] = {"format": BY_SUFFIX.get(suffix, "words")} | reading
            yield from (read(source, **options) | Normalize()).batches()


def _visible(tokens: Iterable[str]) -> list[str]:
    return list(filter(None, ("".join(token.split()) for token in tokens)))


def _spans(words: Sequence[str]) -> set[tuple[int, int]]:
    return set(pairwise(accumulate(map(len, words), initial=0)))
