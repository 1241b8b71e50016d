"""How well a segmenter's words agree with gold words."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise

from pipeline.errors import InputError, SettingError
from pipeline.readers.conll import joined
from pipeline.readers.finding import PathLike
from pipeline.readers.wordlists import read_lines
from pipeline.stages.base import rewrite
from pipeline.stages.normalize import Normalize
from pipeline.stages.segment import Segment

Segmenter = Segment | Callable[[str], Iterable[str]]

# People's Daily brackets names of several words: [中央/n 电视台/n]nt
_TAGGED = re.compile(r"\[?(.+)/[A-Za-z]+\d?(?:\][A-Za-z]+)?")


def score_segmenter(
    segmenter: Segmenter, *gold: PathLike, encoding: str | None = None
) -> dict[str, float]:
    """Word precision, recall and F1 on files of words, or of `word/tag`, split by spaces.

    `segmenter` is a `Segment`, or any function from a text to its words. The text is normalised.
    """
    sentences = [words for path in gold for words in _gold_words(path, encoding)]
    if not sentences:
        raise InputError("The gold file holds no words.")
    texts = [joined(words) for words in sentences]
    if isinstance(segmenter, Segment):
        answers = segmenter.cut_batch(texts).to_pylist()
    else:
        answers = [list(segmenter(text)) for text in texts]
    right = found = 0
    for words, answer in zip(sentences, answers, strict=True):
        tokens = list(filter(None, ("".join(token.split()) for token in answer)))
        if len("".join(tokens)) != len("".join(words)):
            raise SettingError("Only a segmenter that uses each character once can be scored.")
        right, found = right + len(_spans(words) & _spans(tokens)), found + len(tokens)
    total = sum(map(len, sentences))
    scores = {"precision": right / found, "recall": right / total}
    return scores | {"f1": 2 * right / (found + total), "words": total}


def _gold_words(path: PathLike, encoding: str | None) -> list[list[str]]:
    lines = rewrite(list(read_lines(path, encoding)), [Normalize()])
    sentences = [words for line in lines if (words := line.split())]
    sample = [word for words in sentences[:100] for word in words]
    if 2 * sum(bool(_TAGGED.fullmatch(word)) for word in sample) > len(sample):
        return [[(_TAGGED.fullmatch(w) or ("", w))[1] for w in words] for words in sentences]
    return sentences


def _spans(words: Sequence[str]) -> set[tuple[int, int]]:
    return set(pairwise(accumulate(map(len, words), initial=0)))
