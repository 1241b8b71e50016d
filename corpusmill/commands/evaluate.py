"""The command that measures a model of any kind, or a built-in segmenter."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import trainers
from corpusmill.options import AsJson, Inputs, with_reading
from corpusmill.output import show


@with_reading
def evaluate(
    model: Annotated[
        Path,
        Argument(metavar="MODEL", help="A folder from `corpusmill train`, or a segmenter's name."),
    ],
    inputs: Inputs,
    reading: dict[str, Any],
    user_dict: Annotated[
        list[Path] | None, Option(metavar="FILE", help="More words for a segmenter.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on files. Nothing in them is deduplicated or filtered."""
    from pipeline import SEGMENTERS, Segment, SettingError, score_segmenter

    if str(model) in SEGMENTERS and not model.is_dir():
        for option in reading.keys() - {"encoding"}:
            raise SettingError(
                f"Gold words are lines of words and spaces, so --{option} has no use."
            )
        scores = score_segmenter(Segment(str(model), user_dict or ()), *inputs, **reading)
    elif user_dict:
        raise SettingError("A model keeps its own dictionary, so --user-dict has no use.")
    else:
        scores = trainers.load(model).evaluate(*inputs, **reading)
    show(scores, as_json)
