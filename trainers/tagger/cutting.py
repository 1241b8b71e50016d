"""Cuts raw text into tokens like those that a tagger was trained on."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import pyarrow as pa

from pipeline import Corpus, Normalize, Segment, Vocabulary, smallest_tokens
from trainers.supervised.tokens import Span, find_spans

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
        strings = texts.to_pylist()
        if self.method == "char":
            return [[(at, at + 1) for at, c in enumerate(s) if not c.isspace()] for s in strings]
        if self.method == "smallest":
            return list(map(smallest_tokens, strings))
        return list(map(self._adjusted, strings, self._segment.cut_batch(texts).to_pylist()))

    def _agreement(self, sample: pa.RecordBatch) -> int:
        shared = 0
        for row, spans in zip(sample.to_pylist(), self(sample["text"]), strict=True):
            cut = Counter(row["text"][start:end] for start, end in spans)
            shared += (cut & Counter(row["tokens"])).total()
        return shared

    def _adjusted(self, text: str, tokens: list[str]) -> list[Span]:
        spans: list[Span] = []
        for token, (start, end) in zip(tokens, find_spans(text, tokens), strict=True):
            if token.isalnum():
                spans.append((start, end))
            elif spans and text[spans[-1][0] : end] in self._abbreviations:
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
        overlaps = self.segment.get("method") in ("full", "search")  # A character gets one tag.
        settings = self.segment | ({"method": "jieba"} if overlaps else {})
        return Segment(**settings).after([Normalize()])


def _plain(word: str) -> str:
    return word.lower().replace("’", "'")
