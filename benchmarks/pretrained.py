"""Ready models beside `transformers.pipeline` and, with --full, fine-tuning. It downloads them."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import trainers
from benchmarks.supervised import outcome
from benchmarks.timing import print_table, run_build
from pipeline import default_stages, from_records, read

_SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_ENTITIES = "dslim/bert-base-NER"
_TRAINING_ROWS = 6000
_BATCH, _BATCHES, _ROUNDS = 32, 12, 2


def run(data: Path, work: Path, full: bool) -> None:
    news = list(read(data / "classification" / "ag_news.csv", header=False, text=[2, 3], label=1))
    predicting(news[_TRAINING_ROWS:], list(read(data / "tagging" / "conll2003.test.conll")))
    if full:
        fine_tuning(news, data, work)


def predicting(news: list[Any], sentences: list[Any]) -> None:
    """Runs of neighbours from all over each file. Both sides are warm, and take turns."""
    from transformers import pipeline

    def labels(model: Any, texts: list[str]) -> list[Any]:
        return [answer["label"] for answer in model(texts, batch_size=_BATCH)]

    def entities(model: Any, texts: list[str]) -> list[Any]:
        answers = model(texts, batch_size=_BATCH)
        return [[(e["start"], e["end"], e["entity_group"]) for e in each] for each in answers]

    def our_entities(model: Any, texts: list[str]) -> list[Any]:
        answers = model.predict(texts)
        return [[(e["start"], e["end"], e["label"]) for e in each["entities"]] for each in answers]

    sentiment = trainers.load(_SENTIMENT), pipeline("text-classification", _SENTIMENT)
    theirs = pipeline("token-classification", _ENTITIES, aggregation_strategy="first")
    tagger = trainers.load(_ENTITIES), theirs
    classify = trainers.Classifier.predict, labels
    rows = [
        ["DistilBERT SST-2", "AG News", *_race(sentiment, classify, news)],
        ["DistilBERT SST-2", "CoNLL-2003", *_race(sentiment, classify, sentences)],
        ["BERT NER", "CoNLL-2003", *_race(tagger, (our_entities, entities), sentences)],
    ]
    print_table(["Model", "Texts", "Ours, texts/s", "pipeline", "Ratio", "Equal answers"], rows)


def _race(models: tuple[Any, Any], ask: tuple[Callable, Callable], records: list[Any]) -> list[str]:
    starts = (len(records) * number // _BATCHES for number in range(_BATCHES))
    texts = [record["text"] for start in starts for record in records[start : start + _BATCH]]
    best = [float("inf")] * 2
    answers: list[list[Any]] = [[], []]
    for side in (0, 1):
        ask[side](models[side], texts[:4])
    for side in (0, 1) * _ROUNDS:
        started = time.perf_counter()
        answers[side] = ask[side](models[side], texts)
        best[side] = min(best[side], time.perf_counter() - started)
    equal = sum(ours == theirs for ours, theirs in zip(*answers, strict=True))
    rates = (f"{len(texts) / seconds:.1f}" for seconds in best)
    return [*rates, f"{best[1] / best[0]:.2f}x", f"{equal} of {len(texts)}"]


def fine_tuning(news: list[Any], data: Path, work: Path) -> None:
    """On one thread, so that the scores repeat. It takes about an hour."""
    corpora = []
    for name, records in (("train", news[:_TRAINING_ROWS]), ("test", news[_TRAINING_ROWS:])):
        stream = from_records(
            [{key: record[key] for key in ("text", "label")} for record in records]
        )
        for stage in default_stages() if name == "train" else ():
            stream |= stage
        corpora.append(stream.write(work / name))
    (train, test), rows = corpora, []
    encoder: dict[str, Any] = {"pretrained": "distilbert/distilroberta-base", "epochs": 2}
    for settings in ({}, encoder):
        classifier = trainers.train_classifier(train, workers=1, **settings)
        rows.append(_row("AG News, accuracy", classifier, classifier.evaluate(test)["accuracy"]))
    run_build(work / "conll", data / "tagging" / "conll2003.train.conll", repeats=1)
    tagger = trainers.train_tagger(work / "conll", pretrained="FacebookAI/roberta-base", workers=1)
    score = tagger.evaluate(data / "tagging" / "conll2003.test.conll")["f1"]
    rows.append(_row("CoNLL-2003, F1", tagger, score))
    print_table(["Task", "Model", "Held out", "Test", "Training, s"], rows)


def _row(task: str, model: Any, test: float) -> list[str]:
    return [task, model.settings.get("pretrained", "`bag`"), *outcome(model, test)]
