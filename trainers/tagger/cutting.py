"""Cuts raw text into tokens like those that a tagger was trained on."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import pyarrow as pa

from pipeline import Corpus, Normalize, Segment, Vocabulary, smallest_tokens
from trainers.supervised.tokens import Span

_METHODS = ("char", "segment", "smallest")  # The first wins a tie.
_SAMPLE = 300
_CLITIC = re.compile(r"n't|'(?:s|m|d|re|ve|ll)")
_CLITIC_AT_END = re.compile(r"(?<=\w)(?:n['’]t|['’](?:s|m|d|re|ve|ll))$", re.IGNORECASE)
_ABBREVIATION = re.compile(r"(?:[^\W\d]+\.)+")
_HYPHENATED = re.compile(r"[^\W_]+(?:-[^\W_]+)+")


@dataclass
class Cutting:
    """Given tokens do not say how they were cut, so the way that fits them best is chosen."""

    method: str
    #: The settings of the corpus's `Segment`.
    segment: dict[str, Any]
    #: The endings that are tokens of their own, such as n't.
    clitics: list[str]
    splits_hyphens: bool
    #: The words that keep their full stop, such as Mr.
    abbreviations: list[str]

    @classmethod
    def learn(cls, corpus: Corpus, words: Vocabulary) -> Self:
        stages = {stage["name"]: stage for stage in corpus.tokenizer().to_json()["stages"]}
        segment = {key: value for key, value in stages.get("segment", {}).items() if key != "name"}
        counts = dict(zip(words.words, words.counts.tolist(), strict=True))
        hyphenated = sum(count for word, count in counts.items() if _HYPHENATED.fullmatch(word))
        clitics = sorted(filter(_CLITIC.fullmatch, {_plain(word) for word in counts}))
        abbreviations = [
            word
            for word, count in counts.items()
            if _ABBREVIATION.fullmatch(word) and count > counts.get(word[:-1], 0)
        ]
        cutting = cls("", segment, clitics, counts.get("-", 0) > hyphenated, abbreviations)
        batch = next(corpus.batches(["text", "tokens"]))
        sample = batch.take(pa.array(range(0, len(batch), -(-len(batch) // _SAMPLE))))
        candidates = [replace(cutting, method=method) for method in _METHODS]
        return max(candidates, key=lambda candidate: candidate._agreement(sample))

    def __call__(self, texts: pa.Array) -> list[list[Span]]:
        return [self._cut(text) for text in texts.to_pylist()]

    def _agreement(self, sample: pa.RecordBatch) -> int:
        shared = 0
        for row in sample.to_pylist():
            text = row["text"]
            cut = Counter(text[start:end] for start, end in self._cut(text))
            shared += (cut & Counter(row["tokens"])).total()
        return shared

    def _cut(self, text: str) -> list[Span]:
        if self.method == "char":
            return [(at, at + 1) for at, character in enumerate(text) if not character.isspace()]
        if self.method == "smallest":
            return smallest_tokens(text)
        spans: list[Span] = []
        for start, end in self._segment.spans(text):
            if spans and text[spans[-1][0] : end] in self._abbreviations:
                spans[-1] = spans[-1][0], end
            else:
                spans += self._parts(text, start, end)
        return spans

    def _parts(self, text: str, start: int, end: int) -> list[Span]:
        clitic = _CLITIC_AT_END.search(text[start:end])
        if clitic and _plain(clitic[0]) in self.clitics:
            middle = start + clitic.start()
            return [*self._parts(text, start, middle), (middle, end)]
        if self.splits_hyphens and _HYPHENATED.fullmatch(text, start, end):
            return smallest_tokens(text, start, end)
        return [(start, end)]

    @cached_property
    def _abbreviations(self) -> frozenset[str]:
        return frozenset(self.abbreviations)

    @cached_property
    def _segment(self) -> Segment:
        return Segment(**self.segment).after([Normalize()])


def _plain(word: str) -> str:
    return word.lower().replace("’", "'")
