"""The command that answers for every record, and the options that it shares with `evaluate`."""

import sys
from itertools import islice
from typing import Annotated, Any

from typer import Argument, Option

import trainers
from corpusmill.options import AsJson, Inputs, with_reading
from corpusmill.output import show

Beam = Annotated[
    int | None,
    Option(min=1, help="How many translations to keep in the search; 1 is greedy. [default: 5]"),
]
Classes = Annotated[
    str | None, Option(metavar="A,B", help="Other names for a classifier's classes, in its order.")
]

_KINDS = dict.fromkeys(("classes", "plot", "errors"), "classifier") | {"beam": "translator"}


@with_reading
def predict(
    model: Annotated[
        str,
        Argument(
            metavar="MODEL",
            help="A classifier, tagger, segmenter or translator; or a Hugging Face name.",
        ),
    ],
    inputs: Inputs,
    reading: dict[str, Any],
    classes: Classes = None,
    beam: Beam = None,
    as_json: AsJson = False,
) -> None:
    """Print a model's answer for every record, in order, as JSON Lines."""
    import orjson

    if not hasattr(loaded := trainers.load(model), "predict_files"):
        raise trainers.ModelError(f"{model} is no classifier, tagger, segmenter or translator.")
    loaded, options = apply_options(loaded, classes=classes, beam=beam)
    answers = loaded.predict_files(*inputs, **reading, **options)
    if as_json:
        return show(list(answers), as_json)
    while some := list(islice(answers, 1000)):
        sys.stdout.write(b"\n".join(map(orjson.dumps, some)).decode() + "\n")


def apply_options(model: Any, **options: Any) -> tuple[Any, dict[str, Any]]:
    """The model to ask, and the keywords to ask it with. An option of another kind is refused."""
    from pipeline import SettingError

    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if getattr(model, "KIND", None) != _KINDS[name]:
            raise SettingError(f"Only a {_KINDS[name]} has a use for --{name}.")
    if "classes" in given:
        model = model.renamed([name.strip() for name in given.pop("classes").split(",")])
    return model, given
