"""What a stage is. The engine does the counting, timing, logging and saving."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


@dataclass
class Verdict:
    """A batch, and for each of its rows why it is dropped, or null if it stays."""

    batch: pa.RecordBatch
    reasons: pa.Array | None = None
    #: For each dropped row, in order: the place of the record that it repeats, and a remark.
    originals: np.ndarray | None = None
    details: pa.Array | None = None
    #: Things counted on the way, such as label conflicts.
    notes: Mapping[str, int] = field(default_factory=dict)


def first_reason(**failures: Any) -> pa.Array:
    """For each row, the name of the first of these Boolean arrays that is true, or null."""
    return pc.case_when(pc.make_struct(*failures.values()), *failures)


class Stage:
    """A step without memory, which may run on any thread and on chunks in any order."""

    #: The columns that it reads, and those that it adds.
    needs: ClassVar[tuple[str, ...]] = ("text",)
    gives: ClassVar[tuple[str, ...]] = ()
    #: Whether a model must repeat it on raw text.
    changes_text: ClassVar[bool] = False
    #: Whether it changes how words are written, so that word lists must pass through it too.
    respells: ClassVar[bool] = False
    #: Whether it removes what must be stored nowhere, not even in the drop log.
    masks: ClassVar[bool] = False
    #: Whether it can uncover what a mask would have missed, so that it must come before one.
    reveals: ClassVar[bool] = False
    #: Whether it would leave tokens out of step with the text, so that there must be none yet.
    before_tokens: ClassVar[bool] = False

    def apply(self, batch: pa.RecordBatch) -> pa.RecordBatch | Verdict:
        raise NotImplementedError

    def verdict(self, batch: pa.RecordBatch) -> Verdict:
        result = self.apply(batch)
        return result if isinstance(result, Verdict) else Verdict(result)

    def after(self, earlier: Sequence["Stage"]) -> Self:
        """This stage as it should run behind `earlier`."""
        return self

    def check_sources(self, names: Sequence[str]) -> None:
        """Warn of settings that do not fit the inputs."""

    @property
    def name(self) -> str:
        return stage_name(type(self))

    def settings(self) -> dict[str, Any]:
        """JSON values that decide its results. For a built-in stage, the arguments that make it."""
        if self.built_in and dataclasses.is_dataclass(self):
            return {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.init}
        return {"version": getattr(self, "version", None), "changes_text": self.changes_text}

    def description(self) -> dict[str, Any]:
        """Its entry in a recipe."""
        return {"name": self.name, **self.settings()}

    @property
    def built_in(self) -> bool:
        return type(self).__module__.startswith("pipeline.")

    @property
    def identifiable(self) -> bool:
        """Whether equal settings promise equal results, so that stored output can be reused."""
        return self.settings().get("version", "built in") is not None


def stage_name(kind: type) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", kind.__name__).lower()


class Memory(Protocol):
    """What an ordered stage knows of the records before. Only one thread uses it."""

    def decide(self, keys: Any, places: np.ndarray) -> tuple[Any, np.ndarray]:
        """The decision on the next batch, and a journal of what was learnt from it.

        `places` names each row in a way that a verdict can give back among its `originals`.
        """

    def restore(self, journal: np.ndarray) -> None:
        """Learn again what `decide` learnt in an earlier run."""


class OrderedStage(Stage):
    """A step whose answer depends on the records before: it computes in parallel, then decides
    in order. The engine stores its journals, and replays them to resume or append."""

    def keys(self, batch: pa.RecordBatch) -> Any:
        """What the memory needs of this batch. On a cluster it travels, so it holds no text."""
        raise NotImplementedError

    def settle(self, batch: pa.RecordBatch, decision: Any) -> Verdict:
        """The verdict that the memory's decision amounts to."""
        raise NotImplementedError

    def memory(self, scratch: Iterator[Path]) -> Memory:
        """An empty memory. `scratch` gives paths for files that last as long as the run."""
        raise NotImplementedError


def rewrite(words: Sequence[str], earlier: Sequence[Stage]) -> list[str]:
    """Entries of a word list, spelt as the `earlier` stages spell the text."""
    batch = pa.record_batch({"text": pa.array(words, pa.string())})
    for stage in earlier:
        if stage.respells:
            batch = stage.verdict(batch).batch
    return batch["text"].to_pylist()
