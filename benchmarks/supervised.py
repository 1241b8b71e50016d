"""The classifier beside fastText and scikit-learn, the segmenter beside jieba, and the taggers."""

import logging
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import trainers
from benchmarks.inputs import texts, write_lines
from benchmarks.timing import best_seconds, print_table, run_build, run_python
from pipeline import Segment, available_cores, read, read_lines, score_segmenter

_TITLES: dict[str, Any] = {"header": False, "text": 1, "label": 2}
_TAGGED = {
    "UD English EWT": ("ewt.{}.conllu.gz", "accuracy", False),
    "CoNLL-2003": ("conll2003.{}.conll", "f1", True),
    "Resume": ("resume.{}.bmes", "f1", False),
}
# Usual settings for a small corpus, and much quicker ones.
_FASTTEXT = ({"dim": 50, "epoch": 25, "lr": 0.5}, {"dim": 16, "epoch": 5, "lr": 1.0})


def run(data: Path, work: Path, full: bool) -> None:
    classifier(data, work)
    segmenter(data, work)
    if full:
        architectures(data, work)
        taggers(data, work)


def classifier(data: Path, work: Path) -> None:
    """Training starts from cut text for all. Ours and the last column predict from raw text."""
    import rjieba

    files = _build_titles(data, work)
    train, test = (list(read(files[part], **_TITLES)) for part in ("train", "test"))
    raw, gold = [r["text"] for r in test], np.array([r["label"] for r in test])

    def cut(titles: list[str]) -> list[str]:
        return [" ".join([*rjieba.cut(title), *title]) for title in titles]

    def ours() -> Any:
        return trainers.train_classifier(work / "train", valid=work / "dev")

    def command() -> None:
        shutil.rmtree(work / "model", ignore_errors=True)
        options = ("--valid", work / "dev", "--out", work / "model")
        run_python("-m", "corpusmill", "train", "classifier", work / "train", *options)

    def row(name: str, seconds: float, predict: Callable, prepare: Callable | None) -> list[str]:
        many = raw * 10
        ready = prepare(many) if prepare else many
        alone = best_seconds(lambda: predict(ready))
        whole = alone + (best_seconds(lambda: prepare(many)) if prepare else 0)
        accuracy = 100 * np.mean(np.array(predict(ready[: len(raw)])) == gold)
        rates = [f"{len(many) / taken:,.0f}" for taken in (alone, whole)]
        return [name, f"{accuracy:.2f}", f"{seconds:.2f}", rates[0] if prepare else "", rates[1]]

    rows = [row("`bag`", best_seconds(ours), ours().predict, None)]
    lines, labels = cut([r["text"] for r in train]), [r["label"] for r in train]
    labelled = [f"__label__{label} {line}" for label, line in zip(labels, lines, strict=True)]
    path = write_lines(work / "fasttext.txt", labelled)
    for settings in _FASTTEXT:
        name = "fastText, dimension {dim}, {epoch} epochs".format(**settings)
        rows.append(row(name, *_fasttext(path, settings), cut))
    rows.append(row("TF-IDF + LinearSVC", *_linear_svc(lines, labels), cut))
    header = ["THUCNews", "Accuracy", "Training, s", "Cut titles/s", "Raw titles/s"]
    print_table(header, rows)
    print(f"The whole `train classifier` command takes {best_seconds(command):.2f} s.\n")


def segmenter(data: Path, work: Path) -> None:
    import jieba
    import rjieba

    gold = data / "segmentation" / "pku_test_gold.txt"
    source = data / "segmentation" / "peoples_daily.txt.gz"
    run_build(work / "words", source, "--format", "tagged", repeats=1)
    command = ("train", "segmenter", work / "words", "--out", work / "segmenter")
    print(f"`train segmenter` takes {run_python('-m', 'corpusmill', *command).seconds:.1f} s.\n")
    jieba.setLogLevel(logging.ERROR)
    trained, mixed = Segment(work / "segmenter"), Segment()
    contenders: dict[str, tuple[Any, Callable[[list[str]], Any]]] = {
        "jieba": (jieba.lcut, lambda lines: sum(len(jieba.lcut(line)) for line in lines)),
        "rjieba": (rjieba.cut, lambda lines: sum(len(rjieba.cut(line)) for line in lines)),
        "`mixed`": (mixed, mixed.cut_batch),
        "trained": (trained, trained.cut_batch),
    }
    inputs = ["".join(line.split()) for line in read_lines(gold)], texts(data, "Chinese")[::5]
    rows, jiebas = [], list[float]()
    for name, (one, many) in contenders.items():
        score = score_segmenter(one, gold)["f1"]
        speeds = [
            len("".join(lines).encode()) / 1e6 / best_seconds(lambda: many(lines))  # noqa: B023
            for lines in inputs
        ]
        jiebas = jiebas or speeds
        cells = (f"{a:.1f} ({a / b:.1f}x)" for a, b in zip(speeds, jiebas, strict=True))
        rows.append([name, f"{100 * score:.2f}", *cells])
    print_table(["Segmenter", "PKU F1", "MB/s on PKU", "MB/s on news"], rows)


def architectures(data: Path, work: Path) -> None:
    files, rows = _build_titles(data, work), []
    for arch in ("rnn", "lstm", "gru", "transformer"):
        model = trainers.train_classifier(work / "train", valid=work / "dev", arch=arch, workers=1)
        accuracy = model.evaluate(files["test"], **_TITLES)["accuracy"]
        rows.append([f"`{arch}`", *outcome(model, accuracy)])
    print_table(["THUCNews", "Validation", "Test", "Training, s"], rows)


def taggers(data: Path, work: Path) -> None:
    """On one thread, the vectors included, so that the scores repeat."""
    run_build(work / "wiki", data / "english" / "wikipedia.txt.gz", "--no-stopwords", repeats=1)
    vectors = trainers.train_word2vec(
        work / "wiki", algorithm="skipgram", window=2, min_count=3, workers=1
    )
    rows = []
    for name, (pattern, score, uses_vectors) in _TAGGED.items():
        files = {part: data / "tagging" / pattern.format(part) for part in ("train", "dev", "test")}
        for part in ("train", "dev"):
            run_build(work / part, files[part], repeats=1)
        model = trainers.train_tagger(
            work / "train",
            valid=work / "dev",
            vectors=vectors if uses_vectors else None,
            workers=1,
        )
        rows.append([f"{name}, {score}", *outcome(model, model.evaluate(files["test"])[score])])
    print_table(["Task", "Validation", "Test", "Training, s"], rows)


def outcome(model: Any, test: float) -> list[str]:
    valid = 1 - min(epoch.valid_loss for epoch in model.history)
    return [f"{100 * valid:.2f}", f"{100 * test:.2f}", f"{model.history[-1].seconds:.0f}"]


def _build_titles(data: Path, work: Path) -> dict[str, Path]:
    parts = ("train", "dev", "test")
    files = {part: data / "classification" / f"thucnews.{part}.tsv" for part in parts}
    for part in parts[:2]:
        run_build(work / part, files[part], "--no-header", "--text", 1, "--label", 2, repeats=1)
    return files


def _fasttext(path: Path, settings: dict[str, Any]) -> tuple[float, Callable]:
    import fasttext

    started = time.perf_counter()
    model = fasttext.train_supervised(
        str(path), wordNgrams=2, thread=available_cores(), verbose=0, **settings
    )
    seconds = time.perf_counter() - started
    return seconds, lambda lines: [a[0].removeprefix("__label__") for a in model.predict(lines)[0]]


def _linear_svc(lines: list[str], labels: list[str]) -> tuple[float, Callable]:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    features = TfidfVectorizer(token_pattern=r"\S+", ngram_range=(1, 2), sublinear_tf=True)
    started = time.perf_counter()
    model = make_pipeline(features, LinearSVC()).fit(lines, labels)
    return time.perf_counter() - started, model.predict
