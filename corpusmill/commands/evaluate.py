"""The command that measures a model of any kind, or a built-in segmenter."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import trainers
from corpusmill.commands.predict import Beam, Classes, apply_options
from corpusmill.options import AsJson, Inputs, with_reading
from corpusmill.output import show


@with_reading
def evaluate(
    model: Annotated[
        str,
        Argument(
            metavar="MODEL",
            help="A folder from `corpusmill train`, a segmenter's name or a Hugging Face name.",
        ),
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
    classes: Classes = None,
    beam: Beam = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on files. Nothing in them is deduplicated or filtered."""
    from pipeline import SEGMENTERS, Segment, SettingError, score_segmenter

    is_built_in = str(model) in SEGMENTERS and not Path(model).is_dir()
    if user_dict and not is_built_in:
        raise SettingError("A model keeps its own dictionary, so --user-dict has no use.")
    loaded = None if is_built_in else trainers.load(model)
    loaded, options = apply_options(loaded, plot=plot, errors=errors, classes=classes, beam=beam)
    if is_built_in:
        scores = score_segmenter(Segment(str(model), user_dict or ()), *inputs, **reading)
    else:
        scores = loaded.evaluate(*inputs, **reading, **options)
    _show_scores(scores, as_json)


def _show_scores(scores: dict[str, Any], as_json: bool) -> None:
    """With tables for the classes and the errors."""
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
