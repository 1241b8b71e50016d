"""TF-IDF from shards, beside scikit-learn on tokens that are already in memory."""

from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.inputs import SOURCES
from benchmarks.timing import best_seconds, print_table
from pipeline import Corpus, Features, Recipe


def run(data: Path, work: Path, full: bool) -> None:
    rows = []
    for language, source in SOURCES.items():
        corpus = Recipe().stream(data / source, record="line").write(work / language)
        for longest in (1, 2) if language == "Chinese" else (1,):
            rows.append([f"{language}, n-grams to {longest}", *_compare(corpus, longest)])
    print_table(["Input", "Features", "scikit-learn", "Ratio", "Largest difference"], rows)


def _compare(corpus: Corpus, longest: int) -> list[str]:
    tokens, matrices = list(corpus.token_lists()), []
    as_given = {"tokenizer": _same, "preprocessor": _same, "token_pattern": None}
    peer = TfidfVectorizer(ngram_range=(1, longest), **as_given)
    theirs = best_seconds(lambda: matrices.append(peer.fit_transform(tokens)), 1)
    ours = best_seconds(lambda: matrices.append(Features(corpus, ngrams=longest).matrix()), 2)
    difference = abs(matrices[0] - matrices[-1]).max()
    return [f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}x", f"{difference:.0e}"]


def _same(tokens: list[str]) -> list[str]:
    return tokens
