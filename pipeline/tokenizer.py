"""Prepares raw text for a model exactly as its corpus was prepared."""

import inspect
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import pyarrow as pa

from pipeline.columns import as_strings
from pipeline.engine.counts import Counts
from pipeline.errors import SettingError
from pipeline.readers.wordlists import Entries
from pipeline.stages.base import Stage
from pipeline.stages.catalogue import STAGES, make_stage
from pipeline.stages.functions import Functions, Generator, Map


class Tokenizer:
    """The text-changing stages of a recipe, with their dictionaries and lists.

    A user's function cannot be stored. If one changed the text, pass it again in `functions`.
    """

    def __init__(self, recipe: Sequence[dict[str, Any]], functions: Functions = ()) -> None:
        self._recipe, self._functions = list(recipe), functions

    @classmethod
    def of_build(cls, recipe: Sequence[dict[str, Any]], counts: Counts, given: Functions) -> Self:
        needed = [
            stage
            for stage, done in zip(recipe, counts.stages[1:], strict=True)
            if done.notes["changed_text"]
            or (
                STAGES[stage["name"]].changes_text if _is_ours(stage) else stage.get("changes_text")
            )
        ]
        return cls(needed, given)

    @classmethod
    def from_json(cls, data: dict[str, Any], functions: Functions = ()) -> Self:
        return cls(data["stages"], functions)

    def to_json(self) -> dict[str, Any]:
        return {"stages": self._recipe}

    def process(self, texts: Any) -> pa.RecordBatch:
        """`text`, and `tokens` and `terms` if the corpus has them: one row for each input."""
        return self.process_batch(pa.record_batch({"text": as_strings(texts).fill_null("")}))

    def process_batch(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """`process`, for records that may bring their own tokens."""
        for stage in self._stages:
            batch = stage.verdict(batch).batch
        return batch

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._recipe, self._functions)

    @cached_property
    def _stages(self) -> list[Stage]:
        theirs = [stage for stage in self._recipe if not _is_ours(stage)]
        if len(theirs) != len(self._functions):
            names = ", ".join(stage.get("function", stage["name"]) for stage in theirs) or "none"
            raise SettingError(
                f"Raw text needs the functions that changed the corpus's text ({names}). "
                "Pass them, in that order, as functions=[...]."
            )
        given = iter(self._functions)
        stages: list[Stage] = []
        for described in self._recipe:
            described = {k: Entries(v) if type(v) is list else v for k, v in described.items()}
            stage = (
                make_stage(described) if _is_ours(described) else _theirs(next(given), described)
            )
            stages.append(stage.after(stages))
        return stages


def _is_ours(description: dict[str, Any]) -> bool:
    return "version" not in description


def _theirs(function: Any, description: dict[str, Any]) -> Stage:
    if isinstance(function, Stage):
        return function
    if inspect.isgeneratorfunction(function):
        return Generator(function)
    return Map(function, on=description.get("on"))
