"""The word LSTM on Penn Treebank, beside the plain recipe of PyTorch's word-level example."""

from pathlib import Path

import trainers
from benchmarks import generator_peers
from benchmarks.timing import best_seconds, print_table, run_build, run_python

_AS_GIVEN = ("--segmenter", "whitespace", "--keep-duplicates", "--no-stopwords")
# Our options, then the plain recipe's epochs and its published test perplexity after them.
_RUNS = ((("--epochs", "2"), 6, 110.44), ((), 40, 87.17))


def run(data: Path, work: Path, full: bool) -> None:
    texts = {part: data / "lm" / f"ptb.{part}.txt" for part in ("train", "valid", "test")}
    for part in ("train", "valid"):
        run_build(work / part, texts[part], *_AS_GIVEN, repeats=1)
    command = ("-m", "corpusmill", "train", "generator", work / "train", "--valid", work / "valid")
    epoch, rows = generator_peers.epoch_seconds(texts["train"]), []
    for options, epochs, published in _RUNS if full else _RUNS[:1]:
        seconds = run_python(*command, "--out", work / "model", *options).seconds
        model = trainers.Generator.load(work / "model")
        perplexity, plain = model.evaluate(texts["test"])["perplexity"], epochs * epoch
        name = f"`train generator {' '.join(options)}".strip() + "`"
        rows += [
            [f"Plain recipe, {epochs} epochs", f"{published} (published)", f"{plain:.0f}", "1x"],
            [name, f"{perplexity:.2f}", f"{seconds:.1f}", f"{plain / seconds:.1f}x"],
        ]
    print(f"The plain recipe's time is its epochs at {epoch:.0f} s each, from timing 100 steps.\n")
    print_table(["Run", "Test perplexity", "Seconds", "Speed"], rows)
    if full:
        rows = [_generation(model, texts=1, tokens=2000), _generation(model, texts=64, tokens=100)]
        print_table(["Texts at once", "Plain loop, tokens/s", "Ours, tokens/s", "Speed"], rows)


def _generation(model: trainers.Generator, texts: int, tokens: int) -> list[str]:
    """So many records are asked for that no text ends before `tokens`. Ours also spells them."""
    plain = best_seconds(lambda: generator_peers.generate(model.module, texts, tokens))
    ours = best_seconds(
        lambda: model.generate_batch([""] * texts, max_tokens=tokens, records=tokens, seed=0)
    )
    rates = (f"{texts * tokens / seconds:,.0f}" for seconds in (plain, ours))
    return [str(texts), *rates, f"{plain / ours:.1f}x"]
