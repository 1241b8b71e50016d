"""The whole `train word2vec` command, beside the training calls of gensim and fastText.

Both sides read the same words, and one scorer rates both sets of vectors.
"""

import re
import time
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import trainers
from benchmarks.inputs import SOURCES, texts, write_lines
from benchmarks.timing import print_table, run_python
from pipeline import Segment, Vocabulary, available_cores, default_stages, read

TESTS = {
    "English": ("wordsim353.tsv", "simlex999.txt", "questions-words.txt"),
    "Chinese": ("zh_wordsim240.txt", "zh_ca8_semantic.txt"),
}
_FASTTEXT_SAMPLE = 1e-4  # Its default. Gensim's, and ours, is 1e-3.


class Row(NamedTuple):
    language: str
    algorithm: str
    epochs: int = 5
    dimension: int = 100
    line_words: int | None = None
    ngrams: tuple[int, int] | None = None

    def __str__(self) -> str:
        return ", ".join(
            [self.language, self.algorithm]
            + ["subwords"] * bool(self.ngrams)
            + [f"dimension {self.dimension}"] * (self.dimension != 100)
            + [f"lines of {self.line_words} words"] * bool(self.line_words)
        )


ROWS = (
    Row("English", "cbow"),
    Row("English", "skipgram"),
    Row("Chinese", "cbow"),
    Row("Chinese", "skipgram"),
    Row("English", "cbow", dimension=300),
    Row("English", "skipgram", epochs=1, dimension=300),
    Row("English", "cbow", epochs=2, line_words=3),
    Row("English", "skipgram", epochs=2, line_words=3),
    Row("English", "cbow", epochs=2, ngrams=(3, 6)),
    Row("English", "skipgram", epochs=2, ngrams=(3, 6)),
    Row("Chinese", "cbow", ngrams=(1, 2)),
    Row("Chinese", "skipgram", ngrams=(1, 2)),
)


def run(data: Path, work: Path, full: bool) -> None:
    compare(data, work, ROWS if full else ROWS[:1])


def compare(data: Path, work: Path, rows: Sequence[Row]) -> None:
    table = []
    for row in rows:
        text, corpus = prepare(data, work, row.language, row.line_words)
        seconds = _ours(row, corpus, work)
        peer_seconds, peer = (_fasttext if row.ngrams else _gensim)(row, text)
        model = trainers.load(work / "model")
        times = (
            f"{each:.1f} s, {peer_seconds / each:.1f}x"
            for each in (model.history[-1].seconds, seconds)
        )
        scores = (_scores(each, data, row.language) for each in (model, peer))
        table.append([row, row.epochs, f"{peer_seconds:.1f} s", *times, *scores])
    timed = "Peer's training", "Our training", "Our whole command"
    print_table(["Work", "Epochs", *timed, "Our scores", "Peer's scores"], table)
    for language in dict.fromkeys(row.language for row in rows):
        print(f"{language} scores: {', '.join(TESTS[language])}.")
    print("The peer is fastText with subwords, and otherwise gensim in corpus_file mode.")


@cache
def prepare(data: Path, work: Path, language: str, line_words: int | None) -> tuple[Path, Path]:
    """A file of words between spaces, and a corpus of just those."""
    lines = [words for words in _records(data, language) if words]
    if line_words:
        starts = ((words, at) for words in lines for at in range(0, len(words), line_words))
        lines = [words[at : at + line_words] for words, at in starts]
    text = write_lines(work / f"{language}-{line_words}.txt", map(" ".join, lines))
    return text, (read(text) | Segment("whitespace")).write(text.with_suffix("")).path


def _records(data: Path, language: str) -> Iterator[list[str]]:
    if language == "English":
        prose = (line for line in texts(data, language) if not line.startswith(("<doc", "</doc")))
        return (re.findall("[a-z]+", line.lower()) for line in prose)
    stream = read(data / SOURCES[language], record="line")
    for stage in default_stages():
        stream |= stage
    return (record["terms"] for record in stream)


def _ours(row: Row, corpus: Path, work: Path) -> float:
    options: list[Any] = ["--algorithm", row.algorithm, "--dimension", row.dimension]
    if row.ngrams:
        options += ["--subwords", "--ngrams", *row.ngrams, "--sample", _FASTTEXT_SAMPLE]
    command = "-m", "corpusmill", "train", "word2vec", corpus, *options
    run_python(*command, "--epochs", 1, "--max-words", 2, "--out", work / "warm")  # Compiles.
    return run_python(*command, "--epochs", row.epochs, "--out", work / "model").seconds


def _gensim(row: Row, text: Path) -> tuple[float, "trainers.WordVectors"]:
    from gensim.models import Word2Vec

    is_skipgram = row.algorithm == "skipgram"
    model = Word2Vec(vector_size=row.dimension, sg=is_skipgram, workers=available_cores())
    model.build_vocab(corpus_file=str(text))
    started = time.perf_counter()
    model.train(corpus_file=str(text), total_words=model.corpus_total_words, epochs=row.epochs)
    return time.perf_counter() - started, _as_model(model.wv.index_to_key, model.wv.vectors)


def _fasttext(row: Row, text: Path) -> tuple[float, "trainers.WordVectors"]:
    import fasttext

    sizes = dict(zip(("minn", "maxn"), row.ngrams or (), strict=True), dim=row.dimension)
    started = time.perf_counter()
    model = fasttext.train_unsupervised(
        str(text),
        model=row.algorithm,
        epoch=row.epochs,
        t=_FASTTEXT_SAMPLE,
        thread=available_cores(),
        verbose=0,
        **sizes,
    )
    seconds = time.perf_counter() - started
    return seconds, _as_model(model.words, np.array([model[word] for word in model.words]))


def _as_model(words: list[str], vectors: np.ndarray) -> "trainers.WordVectors":
    """Both peers list the commonest words first."""
    return trainers.WordVectors(Vocabulary(words, np.zeros(len(words))), {"vectors": vectors}, {})


def _scores(model: "trainers.WordVectors", data: Path, language: str) -> str:
    results = (model.evaluate(data / "vectors" / name) for name in TESTS[language])
    return " / ".join(f"{each.get('spearman', each.get('accuracy')):.3f}" for each in results)
