"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Argument, Option

Inputs = Annotated[list[str], Argument(metavar="INPUT...", help="Files, folders or globs.")]
CorpusFolder = Annotated[str, Argument(metavar="DIR", help="A corpus from `corpusmill build`.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON value.")]
Workers = Annotated[int | None, Option(min=1, help="Threads to use. [default: all cores]")]

Command = Callable[..., None]


def option_group(name: str, template: Callable[..., None]) -> Callable[[Command], Command]:
    """A decorator that gives a command the options of `template`, as the dictionary `name`.

    The dictionary holds only the options that were given, so defaults stay with the library.
    """
    shared = inspect.signature(template).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_group(**arguments: Any) -> None:
            values = {key: arguments.pop(key) for key in shared}
            given = {key: value for key, value in values.items() if value != shared[key].default}
            command(**arguments, **{name: given})

        own = [p for p in inspect.signature(command).parameters.values() if p.name != name]
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]
        with_group.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_group.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_group

    return decorate


def _field(help: str) -> Any:
    return Option(metavar="FIELD", help=help)


def _reading(
    format: Annotated[
        str | None,
        Option(
            help="txt, csv, tsv, json, jsonl, parquet, arrow, html, sogou or wiki; "
            "for tagged data conll, conllu, tagged, words or spans."
        ),
    ] = None,
    encoding: Annotated[str | None, Option(help="Such as utf-8 or gbk. [default: detect]")] = None,
    text: Annotated[
        list[str] | None,
        _field("The text: a name, a dotted JSON path or a column number. Repeat it to join."),
    ] = None,
    label: Annotated[str | None, _field("The class; 'folder' takes the file's folder.")] = None,
    target: Annotated[str | None, _field("The second text of a pair.")] = None,
    keep: Annotated[list[str] | None, _field("Another field to keep. Can be repeated.")] = None,
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether a table names its columns.")
    ] = None,
    delimiter: Annotated[str | None, Option(help="A table's separator. [default: detect]")] = None,
    record: Annotated[
        str | None, Option(help="In a text file: line (the default), paragraph or file.")
    ] = None,
) -> None: ...


with_reading = option_group("reading", _reading)
