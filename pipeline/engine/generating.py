"""Runs a user's generator function over the whole stream, and keeps its books.

A generator may hold records back, so what it dropped is known only when it ends. Until then the
records that it took wait on disk, and a byte for each counts how often it came out again.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from pipeline import limits
from pipeline.columns import PLACE, Record, to_column, to_records, with_columns
from pipeline.engine.books import Books
from pipeline.engine.chunk import Chunk
from pipeline.engine.counts import Counts
from pipeline.errors import InputError
from pipeline.stages.base import Verdict, first_reason
from pipeline.stages.functions import MODEL_INPUTS, Generator, checked, field_names

_TAKEN = pa.schema(PLACE | {"text": pa.string()})
_BYTES_PER_RECORD = 256


def generate(
    stage: Generator,
    step: int,
    chunks: Iterable[Chunk],
    stage_names: list[str],
    books: Books,
    scratch: Iterator[Path],
) -> Iterator[Chunk]:
    """Chunks of the generator's records, between empty ones that carry the books of its input."""
    path = next(scratch)
    with pa.ipc.new_stream(str(path), _TAKEN) as taken:
        ledger = _Ledger(chunks, step, taken, books)
        for records in ledger.in_groups(stage.outputs(ledger.inputs())):
            yield from ledger.spent_chunks()
            if records:
                chunk = Chunk(_to_batch(records), Counts.zero(stage_names))
                books.settle(chunk, step, checked(chunk.batch, ledger.changed_text))
                # They are output. As input they are counted with the chunks that brought them.
                chunk.counts.stages[step].seen = 0
                chunk.counts.stages[step].added = len(records)
                yield chunk
        yield from ledger.spent_chunks()
        for _ in ledger.batches():  # A generator that stops early drops the rest.
            yield from ledger.spent_chunks()

    with pa.OSFile(str(path)) as file:
        for batch in pa.ipc.open_stream(file):
            chunk = Chunk(batch[:0], Counts.zero(stage_names))
            came_out = ledger.came_out(batch)
            chunk.counts.stages[step].added = -int(came_out.sum())
            if not came_out.all():
                books.log(chunk, step, Verdict(batch, first_reason(not_yielded=~came_out)))
            yield chunk


class _Ledger:
    def __init__(
        self, chunks: Iterable[Chunk], step: int, taken: pa.RecordBatchStreamWriter, books: Books
    ) -> None:
        self._books = books
        self.changed_text = False
        self._chunks, self._step, self._taken = iter(chunks), step, taken
        self._spent: list[Chunk] = []
        self._last: Record = {}
        self._unanswered, self._is_exhausted = 0, False
        self._outputs: dict[str, bytearray] = defaultdict(bytearray)

    def batches(self) -> Iterator[pa.RecordBatch]:
        for chunk in self._chunks:
            batch, chunk.batch = chunk.batch, chunk.batch[:0]
            chunk.counts.stages[self._step].seen = len(batch)
            texts = self._books.masked(batch["text"], self._step)
            self._taken.write_batch(with_columns(batch.select(list(PLACE)), text=texts))
            self._spent.append(chunk)
            yield batch

    def inputs(self) -> Iterator[Record]:
        for batch in self.batches():
            for record in to_records(batch):
                tally = self._outputs[record["source"]]
                tally += bytes(max(0, record["record"] + 1 - len(tally)))
                self._last = {k: v[:] if isinstance(v, list) else v for k, v in record.items()}
                self._unanswered += 1
                yield record
        self._is_exhausted = True

    def in_groups(self, outputs: Iterable[Record]) -> Iterator[list[Record]]:
        """A chunk's worth at a time, or less when input is waiting to be passed on."""
        group, size = [], 0
        for record in outputs:
            group.append(self._placed(record))
            size += len(record.get("text") or "") + _BYTES_PER_RECORD
            if size > limits.CHUNK_BYTES or len(self._spent) > 1:
                yield group
                group, size = [], 0
        yield group

    def spent_chunks(self) -> list[Chunk]:
        spent, self._spent = self._spent, []
        return spent

    def came_out(self, batch: pa.RecordBatch) -> np.ndarray:
        answers = []
        for record in to_records(batch.select(["source", "record"])):
            tally, number = self._outputs[record["source"]], record["record"]
            answers.append(number < len(tally) and tally[number] > 0)
            if answers[-1] and tally[number] < 255:
                tally[number] -= 1
        return np.array(answers, np.bool_)

    def _placed(self, record: Record) -> Record:
        """A record that names no place of its own continues the one that was taken last."""
        tally, number = self._outputs.get(record.get("source", "")), record.get("record", 0)
        if tally is None or "line" not in record or number not in range(1, len(tally)):
            if not self._last:
                raise InputError(
                    "A generator stage yielded a record before it took any, so that record has "
                    "no source. Bring in new records with from_records(...) + read(...)."
                )
            if (
                self._is_exhausted
                and self._unanswered > 1
                and self._last.keys() & {"label", "target"}
            ):
                raise InputError(
                    "A generator stage held records back and then yielded a bare text, whose "
                    "label cannot be told. Yield the record: {**record, 'text': text}."
                )
            record = self._last | record | {name: self._last[name] for name in PLACE}
            tally, number = self._outputs[record["source"]], record["record"]
        self._unanswered = 0
        tally[number] = min(tally[number] + 1, 255)
        self.changed_text |= any(record.get(name) != self._last.get(name) for name in MODEL_INPUTS)
        return record


def _to_batch(records: list[Record]) -> pa.RecordBatch:
    names = dict.fromkeys([*PLACE, "text", *field_names(records)])
    columns = {name: to_column(name, [record.get(name) for record in records]) for name in names}
    return with_columns(pa.record_batch(columns))
