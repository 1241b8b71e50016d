"""The translator with its default settings, on English sentences that it has never seen."""

import time
from functools import partial
from pathlib import Path

import trainers
from benchmarks.timing import best_seconds, print_table, run_build
from pipeline import Corpus


def run(data: Path, work: Path, full: bool) -> None:
    pairs = data / "parallel" / "tatoeba_en_zh.tsv"
    run_build(work / "corpus", pairs, "--text", 1, "--target", 2, repeats=1)
    train, test = Corpus(work / "corpus").split(0.05)
    started = time.perf_counter()
    model = trainers.train_translator(train, work / "model", progress=True)
    minutes = (time.perf_counter() - started) / 60

    sentences, rows = sorted({record["text"] for record in test}), []
    for beam in (1, 5):
        scores = model.evaluate(test, beam=beam)
        seconds = best_seconds(partial(model.predict, sentences, beam), repeats=2)
        figures = (f"{scores[name]:.1f}" for name in ("bleu", "bleu_all_references"))
        rows.append([beam, *figures, f"{len(sentences) / seconds:,.0f}"])
    print_table(["Beam", "BLEU, one reference", "BLEU, all references", "Sentences/s"], rows)
    print(
        f"Training on {model.settings['pairs']:,} pairs took {minutes:.1f} minutes. The test has "
        f"{len(test):,} pairs of {len(sentences):,} sentences. {scores['signature']}\n"
    )
