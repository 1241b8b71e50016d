"""The command that measures a model of any kind, or a built-in segmenter."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import trainers
from corpusmill.commands.supervised import show_scores
from corpusmill.options import AsJson, Inputs, with_reading


@with_reading
def evaluate(
    model: Annotated[
        str,
        Argument(metavar="MODEL", help="A folder from `corpusmill train`, or a segmenter's name."),
    ],
    inputs: Inputs,
    reading: dict[str, Any],
    user_dict: Annotated[
        list[Path] | None, Option(metavar="FILE", help="More words for a segmenter.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.svg", help="Draw a classifier's confusion matrix.")
    ] = None,
    errors: Annotated[
        int | None, Option(min=0, help="How many of its errors to list. [default: 10]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on files. Nothing in them is deduplicated or filtered."""
    from pipeline import SEGMENTERS, Segment, SettingError, score_segmenter

    is_built_in = str(model) in SEGMENTERS and not Path(model).is_dir()
    if user_dict and not is_built_in:
        raise SettingError("A model keeps its own dictionary, so --user-dict has no use.")
    loaded: Any = None if is_built_in else trainers.load(model)
    extras = {k: value for k, value in (("plot", plot), ("errors", errors)) if value is not None}
    if extras and getattr(loaded, "KIND", None) != "classifier":
        raise SettingError(f"Only a classifier has a use for --{next(iter(extras))}.")
    if is_built_in:
        scores = score_segmenter(Segment(str(model), user_dict or ()), *inputs, **reading)
    else:
        scores = loaded.evaluate(*inputs, **reading, **extras)
    show_scores(scores, as_json)
