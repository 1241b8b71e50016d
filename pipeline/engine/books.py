"""Carries out verdicts, and counts and logs every record that they drop."""

from collections import Counter
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.columns import PLACE, conform
from pipeline.engine.chunk import Chunk
from pipeline.engine.places import PLACE_TYPE, Places
from pipeline.readers.source import PROBLEM
from pipeline.stages.base import Stage, Verdict
from pipeline.stages.rewriting import Rewriter

DROPS = pa.schema(
    PLACE
    | {"stage": pa.string(), "reason": pa.string(), "duplicate_of": PLACE_TYPE}
    | {"detail": pa.string(), "text": pa.string()}
)


class Books:
    """Steps are numbered as in `Counts.stages`: 0 is reading, and 1 the first stage."""

    def __init__(self, stages: Sequence[Stage], places: Places) -> None:
        self._stages = stages
        self._places = places
        self._last_mask = max((i for i, stage in enumerate(stages, 1) if stage.masks), default=0)

    def settle_reading(self, chunk: Chunk) -> None:
        batch = chunk.batch
        verdict = Verdict(batch)
        if PROBLEM in batch.schema.names:
            problems = batch[PROBLEM]
            bad = problems.drop_null()
            verdict = Verdict(
                batch.drop_columns(PROBLEM),
                pc.struct_field(problems, "reason"),
                details=bad.field("detail"),
            )
        self.settle(chunk, 0, verdict)
        if chunk.counts.bad:
            drops = chunk.drops[0]
            first = drops.filter(drops["detail"].is_valid())[:1].to_pylist()[0]
            chunk.counts.first_bad = "on line {line} of {source}: {detail}".format(**first)

    def settle(self, chunk: Chunk, step: int, verdict: Verdict) -> None:
        """Make `verdict` on the chunk's batch take effect."""
        counts = chunk.counts.stages[step]
        counts.seen += len(chunk.batch)
        counts.added += len(verdict.batch) - len(chunk.batch)
        counts.notes += Counter(verdict.notes)
        chunk.batch = verdict.batch
        if verdict.reasons is not None and verdict.reasons.null_count < len(verdict.batch):
            self.log(chunk, step, verdict)
            chunk.batch = verdict.batch.filter(verdict.reasons.is_null())

    def log(self, chunk: Chunk, step: int, verdict: Verdict) -> None:
        assert verdict.reasons is not None
        counts, reasons = chunk.counts.stages[step], verdict.reasons.drop_null()
        for reason in reasons.value_counts().to_pylist():
            counts.dropped[reason["values"]] += reason["counts"]
        dropped = verdict.batch.select([*PLACE, "text"]).filter(verdict.reasons.is_valid())
        columns = {name: dropped[name] for name in PLACE}
        columns |= {"stage": pa.repeat(counts.name, len(dropped)), "reason": reasons}
        columns["text"] = self.masked(dropped["text"], step)
        if verdict.originals is not None:
            columns["duplicate_of"] = self._places.unpack(verdict.originals)
        if verdict.details is not None:
            columns["detail"] = verdict.details
        chunk.drops.append(conform(pa.record_batch(columns), DROPS))

    def masked(self, texts: pa.Array, step: int) -> pa.Array:
        """What may be stored of texts that were dropped before the recipe's masks saw them."""
        if step >= self._last_mask:
            return texts
        if step == 0:  # Escapes and broken bytes could hide from a mask what a reader can see.
            return pa.nulls(len(texts), pa.string())
        batch = pa.record_batch({"text": texts.fill_null("")})
        for stage in self._stages[step : self._last_mask]:
            if isinstance(stage, Rewriter):
                batch = stage.verdict(batch).batch
        return batch["text"]
