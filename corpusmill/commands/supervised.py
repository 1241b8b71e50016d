"""Commands that train classifiers, taggers and segmenters, and use them."""

import sys
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

import trainers
from corpusmill.commands.training import with_training
from corpusmill.options import AsJson, Inputs, Workers, option_group, with_reading
from corpusmill.output import show, shown

if TYPE_CHECKING:
    from trainers.supervised.model import Supervised

Folder = Annotated[str, Argument(metavar="DIR", help="A corpus from `corpusmill build`.")]
Out = Annotated[str, Option(metavar="MODEL", help="The folder to save the model in.")]
Dropout = Annotated[float | None, Option(help="The share of features to drop in training.")]


def _network(
    vectors: Annotated[str | None, Option(metavar="MODEL", help="Use these word vectors.")] = None,
    min_count: Annotated[int | None, Option(help="Leave out rarer words and features.")] = None,
    dimension: Annotated[int | None, Option(help="The size of an embedding.")] = None,
    hidden: Annotated[int | None, Option(help="The size of a hidden layer.")] = None,
    layers: Annotated[int | None, Option(help="How many layers to stack.")] = None,
    dropout: Dropout = None,
    word_dropout: Annotated[float | None, Option(help="The share of tokens to hide.")] = None,
) -> None: ...


def _classifier(
    arch: Annotated[str, Option(help="bag, rnn, lstm, gru or transformer.")] = "bag",
    unit: Annotated[str | None, Option(help="word or char. [default: by the language]")] = None,
    class_weights: Annotated[
        str | None, Option(help="balanced, or weights such as spam=3,ham=1.")
    ] = None,
    ngrams: Annotated[int | None, Option(help="The most words in a bag's feature.")] = None,
    char_ngrams: Annotated[int | None, Option(help="The most characters in one.")] = None,
    heads: Annotated[int | None, Option(help="A transformer's attention heads.")] = None,
    max_length: Annotated[int | None, Option(help="Tokens that a network reads.")] = None,
) -> None: ...


def _segmenter(
    valid: Annotated[str | None, Option(metavar="DIR", help="A corpus to validate on.")] = None,
    epochs: Annotated[int | None, Option(help="Passes over the corpus.")] = None,
    learning_rate: Annotated[float | None, Option(help="The peak rate.")] = None,
    dropout: Dropout = None,
    seed: Annotated[int, Option(help="It fixes the result.")] = 0,
    workers: Workers = None,
) -> None: ...


@with_training
@option_group("network", _network)
@option_group("classifier", _classifier)
def train_classifier(
    corpus: Folder,
    out: Out,
    classifier: dict[str, Any],
    network: dict[str, Any],
    training: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Learn the labels of a corpus that was built with --label."""
    if "=" in (weights := classifier.get("class_weights", "")):
        classifier["class_weights"] = _parse_weights(weights)
    model = trainers.train_classifier(
        corpus, out, progress=True, **classifier, **network, **training
    )
    facts = {"arch": model.settings["arch"], "classes": len(model.labels)}
    _summarize(model, out, facts, "accuracy", as_json)


@with_training
@option_group("network", _network)
def train_tagger(
    corpus: Folder,
    out: Out,
    network: dict[str, Any],
    training: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Learn parts of speech or entities from tagged tokens."""
    model = trainers.train_tagger(corpus, out, progress=True, **network, **training)
    scheme = model.tagset.scheme
    facts = {"scheme": scheme.name} if scheme else {"tags": len(model.tagset.classes)}
    _summarize(model, out, facts, "f1" if scheme else "accuracy", as_json)


@option_group("settings", _segmenter)
def train_segmenter(
    corpus: Folder, out: Out, settings: dict[str, Any], as_json: AsJson = False
) -> None:
    """Learn to cut Chinese from gold words. Use the result as `build --segmenter MODEL`."""
    model = trainers.train_segmenter(corpus, out, progress=True, **settings)
    _summarize(model, out, {}, "f1", as_json)


@with_reading
def predict(
    model: Annotated[str, Argument(metavar="MODEL", help="A classifier, tagger or segmenter.")],
    inputs: Inputs,
    reading: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Print a model's answer for every record, in order, as JSON Lines."""
    import orjson

    if not hasattr(loaded := trainers.load(model), "predict_files"):
        raise trainers.ModelError(f"{model} is no classifier, tagger or segmenter.")
    answers = loaded.predict_files(*inputs, **reading)
    if as_json:
        return show(list(answers), as_json)
    while some := list(islice(answers, 1000)):
        sys.stdout.write(b"\n".join(map(orjson.dumps, some)).decode() + "\n")


def show_scores(scores: dict[str, Any], as_json: bool) -> None:
    """What `evaluate` found, with tables for its classes and errors."""
    if as_json or "classes" not in scores:
        return show(scores, as_json)
    show({key: value for key, value in scores.items() if not isinstance(value, dict | list)})
    print(f"\n{'precision':>9}{'recall':>9}{'f1':>9}{'support':>9}  class")
    for name, row in scores["classes"].items():
        shares = "".join(f"{row[key]:>9.4f}" for key in ("precision", "recall", "f1"))
        print(f"{shares}{row['support']:>9,}  {_printable(name)}")
    if errors := scores.get("worst_errors"):
        print("\nThe most confident errors:")
    for error in errors or ():
        place = "{source}:{line}  {label}, taken for {predicted} ({probability:.3f})  {text}"
        print(_printable(place.format(**error)))


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _parse_weights(text: str) -> dict[str, float]:
    pairs = (item.rpartition("=") for item in text.split(","))
    try:
        return {name.strip(): float(weight) for name, _, weight in pairs}
    except ValueError:
        raise BadParameter("write it as spam=3,ham=1.", param_hint="--class-weights") from None


def _summarize(
    model: "Supervised", out: str, facts: dict[str, Any], score: str, as_json: bool
) -> None:
    last = model.history[-1]
    summary = {"model": shown(out), **facts, "epochs": last.epoch, "seconds": last.seconds}
    if errors := [epoch.valid_loss for epoch in model.history if epoch.valid_loss is not None]:
        summary[f"held_out_{score}"] = 1 - min(errors)
    show(summary, as_json)
