"""The command that measures a model of any kind."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import trainers
from corpusmill.options import AsJson, Inputs, with_reading
from corpusmill.output import show


@with_reading
def evaluate(
    model: Annotated[Path, Argument(metavar="MODEL", help="A folder from `corpusmill train`.")],
    inputs: Inputs,
    reading: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Measure a model on files. Nothing in them is deduplicated or filtered."""
    show(trainers.load(model).evaluate(*inputs, **reading), as_json)
