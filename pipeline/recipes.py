"""The default stages, and recipe files."""

import glob
import os
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add, or_
from pathlib import Path
from typing import Any, Self

from pipeline.errors import InputError, SettingError
from pipeline.inputs import read
from pipeline.readers.wordlists import WordList, names_a_file
from pipeline.settings import call_with
from pipeline.stages.base import Stage
from pipeline.stages.catalogue import make_stage
from pipeline.stages.dedupe import Dedupe
from pipeline.stages.near import NearDedupe
from pipeline.stages.normalize import Normalize
from pipeline.stages.segment import SEGMENTERS, Segment
from pipeline.stages.stopwords import RemoveStopwords
from pipeline.stream import Stream
from pipeline.urls import Location, PathLike, Url, locate

_FILE_SETTINGS = ("user_dict", "words", "extra", "against")


def default_stages(
    *,
    lowercase: bool = False,
    keep_duplicates: bool = False,
    near_duplicates: bool = False,
    segmenter: str = "mixed",
    user_dict: WordList = (),
    no_stopwords: bool = False,
    stopwords: WordList | None = None,
    extra_stopwords: WordList = (),
) -> list[Stage]:
    """Normalize, Dedupe, Segment and RemoveStopwords, as the options of `build` adjust them."""
    if no_stopwords and (stopwords or extra_stopwords):
        raise SettingError("--no-stopwords leaves no use for a stop-word list. Drop one of them.")
    if keep_duplicates and near_duplicates:
        raise SettingError("Choose either --keep-duplicates or --near-duplicates.")
    stages: list[Stage] = [Normalize(lowercase)]
    if not keep_duplicates:
        stages.append(Dedupe())
    if near_duplicates:
        stages.append(NearDedupe())
    stages.append(Segment(segmenter, user_dict))
    if not no_stopwords:
        stages.append(RemoveStopwords(stopwords, extra_stopwords))
    return stages


@dataclass
class Recipe:
    """Sources, each with its own reading options, and the stages that follow them."""

    sources: Sequence[Stream] = ()
    #: None stands for the default stages.
    stages: Sequence[Stage] | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A TOML file of `[[source]]` and `[[stage]]` tables. Paths start from its folder."""
        path = Path(path).expanduser()
        try:
            tables = tomllib.loads(path.read_text("utf-8-sig"))
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        except ValueError as error:
            raise SettingError(f"{path} is not TOML in UTF-8: {error}") from None
        for name, table in tables.items():
            is_list = isinstance(table, list) and all(isinstance(item, dict) for item in table)
            if name not in ("source", "stage") or not is_list:
                raise SettingError(f"{path} may hold only [[source]] and [[stage]], not '{name}'.")
        sources = [_source(table, path) for table in tables.get("source", [])]
        stages = [_stage(table, path.parent) for table in tables.get("stage", [])]
        return cls(sources, stages or None)

    def stream(self, *inputs: PathLike, **reading: Any) -> Stream:
        """The recipe's sources and then `inputs`, which are read with the options `reading`."""
        streams = list(self.sources)
        if inputs:
            known = {source.identity()["path"] for s in streams for source in s.sources} - {None}
            given = read(*inputs, **reading).sources
            fresh = [s for s in given if not known or s.identity()["path"] not in known]
            if reading and len(fresh) < len(given):
                raise SettingError("The recipe already lists an input. Put its options in there.")
            streams.append(Stream(fresh))
        elif not streams:
            raise SettingError("Nothing to read. Name some files, or a recipe with sources.")
        elif reading:
            raise SettingError(f"Put '{next(iter(reading))}' in the recipe's [[source]] tables.")
        stages = default_stages() if self.stages is None else self.stages
        return reduce(or_, stages, reduce(add, streams))


def _from(folder: Path, path: str) -> Location:
    if isinstance(place := locate(path), Url):
        return place
    if glob.escape(path) != path and not os.path.exists(folder / place):  # noqa: PTH110
        folder = Path(glob.escape(str(folder)))  # Brackets in its name are no part of the pattern.
    return folder / place


def _source(table: dict[str, Any], recipe: Path) -> Stream:
    options = dict(table)
    paths = options.pop("path", None)
    paths = paths if isinstance(paths, list) else [paths]
    if not all(isinstance(path, str) for path in paths):
        raise SettingError(f"A [[source]] in {recipe} takes a 'path', or a list of them.")
    files = [_from(recipe.parent, path) for path in paths]
    return call_with(partial(read, files), options, f"A [[source]] in {recipe}")


def _stage(table: dict[str, Any], folder: Path) -> Stage:
    def placed(value: Any, is_file: bool) -> Any:
        return _from(folder, value) if is_file and isinstance(value, str) else value

    settings = dict(table)
    for key in table.keys() & _FILE_SETTINGS:
        settings[key] = placed(table[key], True)
        if isinstance(table[key], list):  # A word list may mix words and files.
            settings[key] = [
                placed(item, key == "against" or names_a_file(str(item), folder))
                for item in table[key]
            ]
    if table.get("name") == "segment" and table.get("method", "mixed") not in SEGMENTERS:
        trained = placed(table["method"], True)  # Else the error should quote the name as typed.
        settings["method"] = trained if Path(str(trained)).is_dir() else table["method"]
    return make_stage(settings)
