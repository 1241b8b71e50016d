"""Commands that train language models and use them."""

import json
import math
from typing import Annotated, Any

from typer import Argument, Option

import trainers
from corpusmill.commands.training import Out, loop_option, with_training
from corpusmill.options import AsJson, CorpusFolder, Inputs, option_group, with_reading
from corpusmill.output import show, shown

Model = Annotated[
    str, Argument(metavar="MODEL", help="A folder from `train generator`, or a Hugging Face name.")
]
Prompt = Annotated[str, Option(help="The text to continue.")]


def _model(help: str) -> Any:
    return Option(help=help, rich_help_panel="Model")


def _network(
    arch: Annotated[str, _model("lstm, gru, rnn, nnlm, transformer or ngram.")] = "lstm",
    unit: Annotated[str, _model("word or char.")] = "word",
    min_count: Annotated[int, _model("Rarer words are unknown.")] = 1,
    max_words: Annotated[int | None, _model("The vocabulary's limit; 30,000 by default.")] = None,
    vectors: Annotated[str | None, _model("Start from this folder of word vectors.")] = None,
    dimension: Annotated[int | None, _model("The size of an embedding.")] = None,
    hidden: Annotated[int | None, _model("The size of a hidden layer.")] = None,
    layers: Annotated[int | None, _model("How many layers to stack.")] = None,
    heads: Annotated[int | None, _model("A transformer's attention heads.")] = None,
    context: Annotated[int | None, _model("Tokens that nnlm or transformer look at.")] = None,
    order: Annotated[int | None, _model("The n of ngram.")] = None,
    cache: Annotated[int | None, _model("Favour words among this many recent ones.")] = None,
    dropout: Annotated[float | None, _model("The share of features to drop.")] = None,
    word_dropout: Annotated[float | None, _model("The share of input words to drop.")] = None,
    weight_dropout: Annotated[float | None, _model("The same for recurrent weights.")] = None,
    window: Annotated[int | None, loop_option("Tokens that a lane reads in a step.")] = None,
    samples: Annotated[int | None, loop_option("Words sampled for a step's softmax.")] = None,
) -> None: ...


def _sampling(
    temperature: Annotated[float, Option(help="Lower is safer; 0 is greedy.")] = 1.0,
    top_k: Annotated[int | None, Option(help="Choose among this many tokens.")] = None,
    top_p: Annotated[float, Option(help="Choose among tokens that hold this share.")] = 1.0,
    max_tokens: Annotated[int, Option(help="Stop after this many tokens.")] = 200,
    records: Annotated[int, Option(help="Stop after this many records, a line each.")] = 1,
    seed: Annotated[int | None, Option(help="Makes the text repeatable.")] = None,
) -> None: ...


@with_training
@option_group("network", _network)
def train_generator(
    corpus: CorpusFolder,
    out: Out,
    network: dict[str, Any],
    training: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Train a language model. Defaults fit the corpus. After a kill, run it again to resume."""
    model = trainers.train_generator(corpus, out, progress=True, **network, **training)
    last = model.history[-1]
    summary = {
        "model": shown(out),
        "arch": model.settings["arch"],
        "unit": model.settings["unit"],
        "vocabulary": len(model.vocabulary),
        "epochs": last.epoch,
        "loss": last.loss,
        "seconds": last.seconds,
    }
    if losses := [epoch.valid_loss for epoch in model.history if epoch.valid_loss is not None]:
        summary["held_out_perplexity"] = math.exp(min(losses))
    show(summary, as_json)


@option_group("sampling", _sampling)
def generate(
    model: Model,
    sampling: dict[str, Any],
    prompt: Prompt = "",
    count: Annotated[int, Option(min=1, help="How many texts to write.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Write text with a language model."""
    texts = trainers.Generator.load(model).generate_batch([prompt] * count, **sampling)
    if as_json:
        show(texts, as_json)
    else:
        print(*texts, sep="\n\n" if any("\n" in text for text in texts) else "\n")


def next_words(
    model: Model,
    prompt: Prompt = "",
    top: Annotated[int, Option(help="How many to list.")] = 10,
    as_json: AsJson = False,
) -> None:
    """List the likeliest next words or characters."""
    likeliest = trainers.Generator.load(model).next_words(prompt, top)
    if as_json:
        show([{"word": word, "probability": chance} for word, chance in likeliest], as_json)
    else:
        names = {"\n": "(end)", " ": "(space)"}
        for word, chance in likeliest:
            print(f"{chance:.4f}  {names.get(word, word)}")


@with_reading
def score(model: Model, inputs: Inputs, reading: dict[str, Any]) -> None:
    """Print every record's perplexity, as JSON Lines."""
    for record in trainers.Generator.load(model).score(*inputs, **reading):
        print(json.dumps(record, ensure_ascii=False))
