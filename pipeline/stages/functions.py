"""A user's own function as a stage."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import pyarrow as pa

from pipeline.columns import PLACE, Record, to_column, to_records, with_columns
from pipeline.errors import InputError
from pipeline.stages.base import Stage, Verdict, first_reason

#: The columns that models read. A function that changes one is needed again to prepare raw text.
MODEL_INPUTS = ("text", "tokens", "terms")


@dataclass
class _Function(Stage):
    function: Callable[[Any], Any]
    _: KW_ONLY
    #: Give the function this one field, not the whole record.
    on: str | None = None
    #: Change it whenever the function changes. Without it, a build is never resumed or reused.
    version: str | int | None = None

    @property
    def needs(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self.on or "text",)

    def settings(self) -> dict[str, Any]:
        name = getattr(self.function, "__name__", type(self.function).__name__)
        return {"function": name, "on": self.on, "version": self.version}

    def _results(self, batch: pa.RecordBatch) -> list[Any]:
        results = []
        for row, record in enumerate(to_records(batch)):
            try:
                results.append(self.function(record[self.on] if self.on else record))
            except Exception as error:
                if "source" in record:
                    error.add_note(f"In {self.name}, on line {_place(batch, row)}.")
                raise
        return results


def _place(batch: pa.RecordBatch, row: int) -> str:
    return f"{batch['line'][row]} of {batch['source'][row]}"


@dataclass
class Filter(_Function):
    """Keeps the records for which `function(record)` is true. The rest are logged as `reason`."""

    _: KW_ONLY
    reason: str = "filtered"

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"reason": self.reason}

    def apply(self, batch: pa.RecordBatch) -> Verdict:
        failed = pa.array([not result for result in self._results(batch)], pa.bool_())
        return Verdict(batch, first_reason(**{self.reason: failed}))


@dataclass
class Map(_Function):
    """Changes each record. `function(record)` returns the new text, or a dictionary of the fields
    to change or add, or the whole record. With `on`, it takes and returns that one field."""

    gives = ("*",)

    def apply(self, batch: pa.RecordBatch) -> Verdict:
        changes = [self._change(result) for result in self._results(batch)]
        whole = [PLACE.keys() <= change.keys() for change in changes]
        if any(whole):  # What a whole record lacks has been taken out of it.
            if all(whole):
                kept = {*PLACE, "text", *field_names(changes)}
                batch = batch.select([name for name in batch.schema.names if name in kept])
            nothing = dict.fromkeys(batch.schema.names)
            changes = [{**nothing, **c} if w else c for c, w in zip(changes, whole, strict=True)]
        columns = {}
        for name in field_names(changes):
            old = batch[name] if name in batch.schema.names else pa.nulls(len(batch))
            if all(name in change for change in changes):
                values = [change[name] for change in changes]
            else:
                values = [
                    c.get(name, kept) for c, kept in zip(changes, old.to_pylist(), strict=True)
                ]
            columns[name] = to_column(name, values)
        changed = any(
            _differs(batch, name, columns[name]) for name in MODEL_INPUTS if name in columns
        )
        return checked(with_columns(batch, **columns), changed)

    def _change(self, result: Any) -> Mapping[str, Any]:
        if self.on or isinstance(result, str):
            return {self.on or "text": result}
        if not isinstance(result, Mapping):
            raise InputError(
                f"The function in Map returned {type(result).__name__}. It must return the new "
                "text or a dictionary of fields; to drop records, use Filter."
            )
        return result


def field_names(records: Iterable[Mapping[str, Any]]) -> list[str]:
    """The fields of any of `records`, apart from the place, which no function can change."""
    names = dict.fromkeys(name for record in records for name in record)
    return [name for name in names if name not in PLACE]


def checked(batch: pa.RecordBatch, changed_text: bool) -> Verdict:
    """The verdict on what a function made: a record needs a text."""
    reasons = first_reason(missing_text=batch["text"].is_null())
    return Verdict(batch, reasons, notes={"changed_text": int(changed_text)})


def _differs(batch: pa.RecordBatch, name: str, column: pa.Array) -> bool:
    if name not in batch.schema.names:
        return True
    plain = pa.string() if name == "text" else pa.list_(pa.string())
    return not batch[name].cast(plain).equals(column.cast(plain))


@dataclass
class Generator(_Function):
    """A generator function over records. It runs once, in order, over the whole stream."""

    gives = ("*",)
    identifiable = False

    def apply(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Prepare raw text for a model: each record goes through alone and gives one record."""

        def alone(record: Record) -> Record:
            outputs = list(self.outputs(iter([dict(record)]))) or [record]
            return {**outputs[0], "text": "\n".join(output["text"] for output in outputs)}

        return Map(alone).apply(batch).batch

    def outputs(self, records: Iterator[Record]) -> Iterator[Record]:
        for output in self.function(records):
            if not isinstance(output, str | Mapping):
                raise InputError(
                    f"{self.settings()['function']} yielded {type(output).__name__}. "
                    "A generator stage must yield records or strings."
                )
            yield {"text": output} if isinstance(output, str) else dict(output)


Functions = Sequence[Stage | Callable[..., Any]]
