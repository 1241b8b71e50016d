"""Commands that train word vectors and ask them questions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import trainers
from corpusmill.options import AsJson, CorpusFolder, Workers, option_group
from corpusmill.output import show, shown

if TYPE_CHECKING:
    from trainers.vectors.model import WordVectors

Model = Annotated[str, Argument(metavar="MODEL", help="A folder of word vectors.")]
Out = Annotated[str, Option(metavar="MODEL", help="The folder to save the vectors in.")]
Top = Annotated[int, Option(help="How many words to list.")]
_BY_SIZE = "[default: by the corpus's size]"


def _shared(
    dimension: Annotated[int | None, Option(help="Numbers in a vector. [default: 100]")] = None,
    window: Annotated[
        int | None, Option(help="Neighbours on each side. [default: 5; 10 for GloVe]")
    ] = None,
    epochs: Annotated[int | None, Option(help=f"Passes over the corpus. {_BY_SIZE}")] = None,
    min_count: Annotated[int | None, Option(help=f"Leave out rarer words. {_BY_SIZE}")] = None,
    max_words: Annotated[int | None, Option(help="Keep only this many words.")] = None,
    column: Annotated[
        str | None, Option(help="terms (the default), or tokens to keep stop words.")
    ] = None,
    learning_rate: Annotated[float | None, Option(help="At the start. [default: 0.05]")] = None,
    seed: Annotated[int | None, Option(help="With one worker, it fixes the result.")] = None,
    workers: Workers = None,
) -> None: ...


def _word2vec(
    algorithm: Annotated[str | None, Option(help="cbow (the default) or skipgram.")] = None,
    negatives: Annotated[int | None, Option(help="Noise words a target. [default: 5]")] = None,
    sample: Annotated[
        float | None, Option(help="Thin out words above this share; 0 keeps all. [default: 0.001]")
    ] = None,
    subwords: Annotated[
        bool, Option("--subwords", help="Learn character n-grams too, for unseen words.")
    ] = False,
    ngrams: Annotated[
        tuple[int, int] | None,
        Option(metavar="MIN MAX", help="N-gram lengths. [default: 1 2 for Chinese, else 3 6]"),
    ] = None,
    start_from: Annotated[
        str | None, Option(metavar="MODEL", help="Continue from these vectors.")
    ] = None,
    valid: Annotated[
        str | None, Option(metavar="DIR", help="Keep the epoch that fits this corpus best.")
    ] = None,
    device: Annotated[str | None, Option(help="cpu (the default) or cuda.")] = None,
) -> None: ...


@option_group("own", _word2vec)
@option_group("shared", _shared)
def train_word2vec(
    corpus: CorpusFolder,
    out: Out,
    shared: dict[str, Any],
    own: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Train CBOW or skip-gram word vectors."""
    _summarize(trainers.train_word2vec(corpus, out, progress=True, **shared, **own), out, as_json)


@option_group("shared", _shared)
def train_glove(
    corpus: CorpusFolder,
    out: Out,
    shared: dict[str, Any],
    max_count: Annotated[float, Option(help="Rarer pairs of words weigh less.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Train GloVe word vectors."""
    model = trainers.train_glove(corpus, out, progress=True, max_count=max_count, **shared)
    _summarize(model, out, as_json)


def import_vectors(
    file: Annotated[str, Argument(help="Word2vec text or binary, or GloVe text.")],
    out: Out,
    encoding: Annotated[str | None, Option(help="Of a text file. [default: detect]")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a model from a file of word vectors."""
    _summarize(trainers.import_vectors(file, out, encoding), out, as_json)


def similar(
    model: Model,
    words: Annotated[
        list[str] | None, Argument(metavar="[WORD]...", help="Several are added up.")
    ] = None,
    top: Top = 10,
    as_json: AsJson = False,
) -> None:
    """List the words nearest to a word, or to each of a few common words."""
    vectors = trainers.WordVectors.load(model)
    if words:
        return _list(vectors.similar(words, top), as_json)
    found = {word: vectors.similar(word, top) for word in vectors.common_words()}
    if as_json:
        return show({word: _entries(neighbours) for word, neighbours in found.items()}, as_json)
    for word, neighbours in found.items():
        print(f"{word}: {', '.join(dict(neighbours))}")


def analogy(model: Model, a: str, b: str, c: str, top: Top = 10, as_json: AsJson = False) -> None:
    """A is to B as C is to what?"""
    _list(trainers.WordVectors.load(model).analogy(a, b, c, top), as_json)


def similarity(model: Model, first: str, second: str, as_json: AsJson = False) -> None:
    """The cosine between two words."""
    show(trainers.WordVectors.load(model).similarity(first, second), as_json)


def plot(
    model: Model,
    out: Annotated[Path, Option(metavar="FILE", help="An .svg, .png or .pdf file.")],
    words: Annotated[
        list[str] | None,
        Argument(metavar="[WORD]...", help="Draw these and their neighbours, not the commonest."),
    ] = None,
    count: Annotated[int, Option(help="How many words to draw.")] = 200,
    font: Annotated[Path | None, Option(help="A font file, for .png and .pdf.")] = None,
) -> None:
    """Draw a t-SNE map of words."""
    trainers.WordVectors.load(model).plot(out, words or (), count, font)


def _summarize(model: "WordVectors", out: str, as_json: bool) -> None:
    summary = {"model": shown(out), "words": len(model), "dimension": model.dimension}
    if model.history:
        last = model.history[-1]
        summary |= {"epochs": last.epoch, "loss": last.loss, "seconds": last.seconds}
    show(summary, as_json)


def _entries(neighbours: list[tuple[str, float]]) -> list[dict[str, Any]]:
    return [{"word": word, "similarity": cosine} for word, cosine in neighbours]


def _list(neighbours: list[tuple[str, float]], as_json: bool) -> None:
    if as_json:
        show(_entries(neighbours), as_json)
    else:
        print("\n".join(f"{cosine:.3f}  {word}" for word, cosine in neighbours))
