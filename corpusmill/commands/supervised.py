"""Commands that train classifiers, taggers and segmenters."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

import trainers
from corpusmill.commands.training import Out, with_training
from corpusmill.options import AsJson, CorpusFolder, Workers, option_group
from corpusmill.output import show, shown

if TYPE_CHECKING:
    from trainers.supervised.model import Supervised

Dropout = Annotated[float | None, Option(help="The share of features to drop in training.")]


def _network(
    vectors: Annotated[str | None, Option(metavar="MODEL", help="Use these word vectors.")] = None,
    min_count: Annotated[int | None, Option(help="Leave out rarer words and features.")] = None,
    dimension: Annotated[int | None, Option(help="The size of an embedding.")] = None,
    hidden: Annotated[int | None, Option(help="The size of a hidden layer.")] = None,
    layers: Annotated[int | None, Option(help="How many layers to stack.")] = None,
    dropout: Dropout = None,
    word_dropout: Annotated[float | None, Option(help="The share of tokens to hide.")] = None,
    pretrained: Annotated[
        str | None, Option(metavar="NAME", help="Fine-tune this Hugging Face encoder, or folder.")
    ] = None,
    frozen_layers: Annotated[
        int | None, Option(help="How many of its lowest layers stay as they are.")
    ] = None,
    max_length: Annotated[int | None, Option(help="Tokens that a network reads at once.")] = None,
) -> None: ...


def _classifier(
    arch: Annotated[
        str | None, Option(help="bag (the default), rnn, lstm, gru or transformer.")
    ] = None,
    unit: Annotated[str | None, Option(help="word or char. [default: by the language]")] = None,
    class_weights: Annotated[
        str | None, Option(help="balanced, or weights such as spam=3,ham=1.")
    ] = None,
    ngrams: Annotated[int | None, Option(help="The most words in a bag's feature.")] = None,
    char_ngrams: Annotated[int | None, Option(help="The most characters in one.")] = None,
    heads: Annotated[int | None, Option(help="A transformer's attention heads.")] = None,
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
    corpus: CorpusFolder,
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
    summarize(model, out, facts, "accuracy", as_json)


@with_training
@option_group("network", _network)
def train_tagger(
    corpus: CorpusFolder,
    out: Out,
    network: dict[str, Any],
    training: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Learn parts of speech or entities from tagged tokens."""
    model = trainers.train_tagger(corpus, out, progress=True, **network, **training)
    scheme = model.tagset.scheme
    facts = {"scheme": scheme.name} if scheme else {"tags": len(model.tagset.classes)}
    summarize(model, out, facts, "f1" if scheme else "accuracy", as_json)


@option_group("settings", _segmenter)
def train_segmenter(
    corpus: CorpusFolder, out: Out, settings: dict[str, Any], as_json: AsJson = False
) -> None:
    """Learn to cut Chinese from gold words. Use the result as `build --segmenter MODEL`."""
    model = trainers.train_segmenter(corpus, out, progress=True, **settings)
    summarize(model, out, {}, "f1", as_json)


def _parse_weights(text: str) -> dict[str, float]:
    pairs = (item.rpartition("=") for item in text.split(","))
    try:
        return {name.strip(): float(weight) for name, _, weight in pairs}
    except ValueError:
        raise BadParameter("write it as spam=3,ham=1.", param_hint="--class-weights") from None


def summarize(
    model: "Supervised", out: str, facts: dict[str, Any], score: str, as_json: bool, scale: int = 1
) -> None:
    last = model.history[-1]
    summary = {"model": shown(out), **facts, "epochs": last.epoch, "seconds": last.seconds}
    if errors := [epoch.valid_loss for epoch in model.history if epoch.valid_loss is not None]:
        summary[f"held_out_{score}"] = scale * (1 - min(errors))
    show(summary, as_json)
