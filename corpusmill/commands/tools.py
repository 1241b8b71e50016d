"""`features`, `keywords` and `lookup`."""

import json
from typing import Annotated, Any

from typer import Argument, Option

from corpusmill.options import AsJson, CorpusFolder, option_group
from corpusmill.output import show


def _features(
    weighting: Annotated[str, Option(help="tfidf, count or binary.")] = "tfidf",
    ngrams: Annotated[int, Option(help="The most words in a feature.")] = 1,
    column: Annotated[
        str | None, Option(help="terms (the default), tokens, or text for characters.")
    ] = None,
    min_records: Annotated[int, Option(min=1, help="Records that a feature must be in.")] = 1,
    max_size: Annotated[int | None, Option(min=1, help="Keep the commonest features.")] = None,
) -> None: ...


with_features = option_group("settings", _features)


@with_features
def features(
    folder: CorpusFolder,
    out: Annotated[
        str, Option(metavar="FILE.npz", help="For scipy.sparse.load_npz. Also holds 'names'.")
    ],
    settings: dict[str, Any],
) -> None:
    """Write a sparse matrix with a row for each record: TF-IDF, counts or ones."""
    from pipeline import Corpus, Features

    learnt = Features(corpus := Corpus(folder), **settings)
    learnt.save(out)
    show({"records": len(corpus), "features": len(learnt)})


@with_features
def keywords(
    folder: CorpusFolder,
    settings: dict[str, Any],
    top: Annotated[int, Option(min=1, help="How many for each record.")] = 5,
) -> None:
    """Print each record's keywords by TF-IDF, as JSON Lines."""
    from pipeline import Corpus, Features

    corpus = Corpus(folder)
    places = (row for b in corpus.batches(["source", "record", "line"]) for row in b.to_pylist())
    for place, found in zip(places, Features(corpus, **settings).keywords(top), strict=True):
        weights = {name: round(weight, 4) for name, weight in found}
        print(json.dumps(place | {"keywords": weights}, ensure_ascii=False))


def lookup(
    folder: CorpusFolder,
    word: Annotated[str, Argument(metavar="WORD")],
    top: Annotated[int, Option(min=1, help="How many to show.")] = 10,
    max_distance: Annotated[int, Option(min=0, help="The most edits.")] = 2,
    as_json: AsJson = False,
) -> None:
    """Find the corpus's tokens that are spelt most like WORD."""
    from pipeline import Corpus

    matches = Corpus(folder).vocabulary("tokens").closest(word, top, max_distance)
    if as_json:
        return show([match._asdict() for match in matches], as_json)
    show({m.word: {"edits": m.distance, "count": m.count} for m in matches} or "No token is close.")
