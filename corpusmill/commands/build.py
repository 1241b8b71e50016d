"""`build` and `preview`."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from corpusmill.options import AsJson, Workers, option_group, with_reading
from corpusmill.output import show, show_corpus, shown

if TYPE_CHECKING:
    from pipeline import Stream

Inputs = Annotated[
    list[str] | None,
    Argument(metavar="INPUT...", help="Files, folders, globs, zip archives or URLs."),
]
RecipeFile = Annotated[
    Path | None, Option(metavar="FILE.toml", help="Sources with their own options, and stages.")
]
_PREVIEW_WIDTH = 160


def _files(help: str) -> Any:
    return Option(metavar="FILE", help=help)


def _stages(
    segmenter: Annotated[
        str | None,
        Option(
            metavar="NAME|MODEL",
            help="mixed (the default), jieba, whitespace, char, forward, backward, bidirectional, "
            "frequency, full, search, posseg, or a folder from `train segmenter`.",
        ),
    ] = None,
    user_dict: Annotated[list[Path] | None, _files("Lines of: word [frequency] [tag].")] = None,
    lowercase: Annotated[bool, Option("--lowercase", help="Fold the text's case.")] = False,
    keep_duplicates: Annotated[bool, Option("--keep-duplicates", help="Do not dedupe.")] = False,
    near_duplicates: Annotated[
        bool, Option("--near-duplicates", help="Also drop records 80% like an earlier one.")
    ] = False,
    no_stopwords: Annotated[bool, Option("--no-stopwords", help="Store no terms column.")] = False,
    stopwords: Annotated[list[Path] | None, _files("Replaces the built-in stop words.")] = None,
    extra_stopwords: Annotated[list[Path] | None, _files("Adds to the stop words.")] = None,
) -> None: ...


with_stages = option_group("stages", _stages)


@with_stages
@with_reading
def build(
    *,
    inputs: Inputs = None,
    out: Annotated[str, Option(metavar="DIR", help="The corpus folder, or its URL.")],
    recipe: RecipeFile = None,
    append: Annotated[bool, Option("--append", help="Add the inputs that DIR lacks.")] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace another corpus in DIR.")
    ] = False,
    max_bad: Annotated[
        float | None,
        Option(min=0, max=1, help="Fail past this share of unreadable records. [default: 0.05]"),
    ] = None,
    workers: Workers = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    as_json: AsJson = False,
    reading: dict[str, Any],
    stages: dict[str, Any],
) -> None:
    """Turn raw files into a corpus. Run it again to continue after an interruption."""
    started = time.perf_counter()
    stream = _stream(inputs, recipe, reading, stages)
    limit: dict[str, Any] = {} if max_bad is None else {"max_bad": max_bad}
    corpus = stream.write(
        out,
        workers=workers,
        scheduler=scheduler,
        append=append,
        overwrite=overwrite,
        progress=True,
        **limit,
    )
    if stream.counts.read:
        done = f"Added {stream.counts.kept:,} records to" if append else "Built"
        print(f"{done} {shown(out)} in {time.perf_counter() - started:.1f} s.", file=sys.stderr)
    show_corpus(corpus.summary(), as_json)


@with_stages
@with_reading
def preview(
    *,
    inputs: Inputs = None,
    recipe: RecipeFile = None,
    records: Annotated[int, Option(min=1, help="How many to show of each input.")] = 3,
    as_json: AsJson = False,
    reading: dict[str, Any],
    stages: dict[str, Any],
) -> None:
    """Show what is recognised in each input, and its first records after each stage."""
    import pipeline

    stream = _stream(inputs, recipe, reading, stages)
    looks = pipeline.preview(stream, records)
    if as_json:
        return show(looks, as_json)
    for look in looks:
        show({key: value for key, value in look.items() if key != "records" and value is not None})
        for record in look["records"]:
            print(f"\n  record {record['record']}, line {record['line']}")
            for step in record["steps"]:
                changes = [(key, value) for key, value in step.items() if key != "stage" and value]
                for number, (key, value) in enumerate(changes or [("unchanged", None)]):
                    stage = "" if number else step["stage"]
                    print(f"    {stage:<18} {key:<10} {_shortened(value)}".rstrip())
        print()
    if len(stream.sources) > len(looks):
        print(f"And {len(stream.sources) - len(looks):,} more inputs.")


def _shortened(value: Any) -> str:
    if value is None:
        return ""
    text = " | ".join(map(str, value)) if isinstance(value, list) else str(value)
    return repr(text[:_PREVIEW_WIDTH]) + "…" * (len(text) > _PREVIEW_WIDTH)


def _stream(
    inputs: list[str] | None, path: Path | None, reading: dict[str, Any], stages: dict[str, Any]
) -> "Stream":
    from pipeline import Recipe, SettingError, default_stages

    recipe = Recipe.load(path) if path else Recipe()
    if recipe.stages is None:
        recipe.stages = default_stages(**stages)
    elif stages:
        option = next(iter(stages)).replace("_", "-")
        raise SettingError(f"{path} lists its own stages, so --{option} belongs in there.")
    return recipe.stream(*inputs or (), **reading)
