"""A look at the first records of each input, before and after each stage."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pyarrow as pa

from pipeline.columns import PLACE, to_records
from pipeline.engine.run import Run
from pipeline.readers.pieces import parse_pieces
from pipeline.readers.source import Piece, Report, Source
from pipeline.stream import Stream


def preview(stream: Stream, records: int = 3, inputs: int = 10) -> list[dict[str, Any]]:
    """For each input, what was recognised; and for each of its `records`, a list of `steps` that
    hold the fields that a stage changed, or why it `dropped` the record."""
    return [_look_at(_Start(source, records), stream) for source in stream.sources[:inputs]]


class _Start(Source):
    """The first records of another source."""

    def __init__(self, source: Source, records: int) -> None:
        self.name = source.name
        self.report: Report = {}
        self._batches: list[pa.RecordBatch] = []
        with closing(source.pieces(self.report)) as pieces:  # type: ignore[type-var]
            for piece in pieces:
                self._batches.append(parse_pieces([piece])[0][:records])
                if not (records := records - len(self._batches[-1])):
                    break

    def pieces(self, report: Report) -> Iterator[Piece]:
        return (Piece(batch.slice, 0) for batch in self._batches)


def _look_at(source: _Start, stream: Stream) -> dict[str, Any]:
    records: dict[int, dict[str, Any]] = {}
    before: dict[int, dict[str, Any]] = {}
    for count, name in enumerate(["read", *(stage.name for stage in stream.stages)]):
        with Run([source], stream.stages[:count], workers=1) as run:
            chunks = list(run.results(lambda chunk: chunk))
        steps = []
        for chunk in chunks:
            steps += [(record, None) for record in to_records(chunk.batch)]
            steps += [(d, d["reason"]) for batch in chunk.drops for d in to_records(batch)]
        after = {}
        for record, reason in steps:
            number = record["record"]
            if count and number not in before:
                continue  # An earlier stage dropped it.
            if reason:
                step = {"dropped": reason, "detail": record["detail"]}
                step |= {} if count else {"text": record["text"]}
            else:
                after[number] = record
                old = before.get(number, {})
                step = {k: v for k, v in record.items() if k not in PLACE and old.get(k) != v}
            entry = records.setdefault(
                number, {"record": number, "line": record["line"], "steps": []}
            )
            entry["steps"].append({"stage": name, **step})
        before = after
    return {
        "source": source.name,
        **source.report,
        "records": [records[n] for n in sorted(records)],
    }
