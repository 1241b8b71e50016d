"""Commands that train a translator, and show where it looks."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import trainers
from corpusmill.commands.predict import Beam, apply_options
from corpusmill.commands.supervised import summarize
from corpusmill.commands.training import Out, with_training
from corpusmill.options import AsJson, CorpusFolder, option_group
from corpusmill.output import show

_UNIT = "word or char. [default: char for Chinese]"


def _network(
    source_unit: Annotated[str | None, Option(help=_UNIT)] = None,
    target_unit: Annotated[str | None, Option(help=_UNIT)] = None,
    simplify: Annotated[
        bool | None,
        Option(
            "--simplify/--no-simplify",
            help="Write simplified Chinese. [default: if the targets mix both scripts]",
        ),
    ] = None,
    arch: Annotated[str | None, Option(help="lstm (the default), gru, rnn or transformer.")] = None,
    dimension: Annotated[int | None, Option(help="The size of an embedding.")] = None,
    hidden: Annotated[int | None, Option(help="The size of a hidden layer.")] = None,
    layers: Annotated[int | None, Option(help="Layers of the encoder.")] = None,
    decoder_layers: Annotated[int | None, Option(help="Layers of the decoder.")] = None,
    heads: Annotated[int | None, Option(help="Attention heads.")] = None,
    dropout: Annotated[float | None, Option(help="The share of features to drop.")] = None,
    word_dropout: Annotated[float | None, Option(help="The share of tokens to hide.")] = None,
    smoothing: Annotated[float | None, Option(help="The share of label smoothing.")] = None,
    samples: Annotated[int | None, Option(help="Tokens sampled for a step's softmax.")] = None,
    min_count: Annotated[int | None, Option(help="Rarer source words are unknown.")] = None,
    max_words: Annotated[int | None, Option(help="The limit of each vocabulary.")] = None,
    max_length: Annotated[int | None, Option(help="Leave out pairs with a longer side.")] = None,
) -> None: ...


@with_training
@option_group("network", _network)
def train_translator(
    corpus: CorpusFolder,
    out: Out,
    network: dict[str, Any],
    training: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Learn to translate from a corpus that was built with --target."""
    model = trainers.train_translator(corpus, out, progress=True, **network, **training)
    facts = {name: model.settings[name] for name in ("source_unit", "target_unit", "pairs")}
    summarize(model, out, facts, "bleu", as_json, scale=100)


def attention(
    model: Annotated[str, Argument(metavar="MODEL", help="A folder from `train translator`.")],
    text: Annotated[str, Argument(metavar="TEXT", help="One sentence.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the weights as .svg, .png or .pdf.")
    ] = None,
    beam: Beam = None,
    font: Annotated[
        Path | None, Option(metavar="FILE", help="A font for .png and .pdf. [default: find one]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Translate a sentence, and show which of its tokens each part came from."""
    loaded, options = apply_options(trainers.Translator.load(model), beam=beam)
    found = loaded.attention(text, out, font=font, **options)
    if as_json:
        return show(found._asdict() | {"weights": found.weights.tolist()}, as_json)
    likeliest = (found.source[place] for place in found.weights.argmax(axis=1))
    links = [f"{written} ← {read}" for written, read in zip(found.target, likeliest, strict=True)]
    show({"translation": found.translation, "attention": links})
