"""The base of the stages that turn each text into another."""

from collections.abc import Callable, Sequence
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.columns import TOKEN_COLUMNS, token_parts, tokens_from_ids, with_columns
from pipeline.errors import SettingError
from pipeline.kernels.spans import spans_of
from pipeline.kernels.words import WordTable
from pipeline.stages.base import Stage, Verdict, first_reason


class Rewriter(Stage):
    """Rewrites text and target, and drops a record that has no text left.

    Tokens that a record already has are rewritten one by one and none is removed, so they stay
    aligned with their tags.
    """

    changes_text = True
    works_on_tokens = False

    def after(self, earlier: Sequence[Stage]) -> Self:
        # A token shows too little of the text for any change but one of spelling.
        if not self.works_on_tokens and any("tokens" in stage.gives for stage in earlier):
            raise SettingError(
                f"{type(self).__name__} works on whole texts. Put it before Segment()."
            )
        return self

    def rewrite(self, texts: pa.Array) -> pa.Array:
        raise NotImplementedError

    def apply(self, batch: pa.RecordBatch) -> Verdict:
        names = batch.schema.names
        changed = {name: self.rewrite(batch[name]) for name in ("text", "target") if name in names}
        changed |= {name: self._tokens(batch[name]) for name in TOKEN_COLUMNS if name in names}
        reasons = first_reason(empty=pc.equal(changed["text"], ""))
        return Verdict(with_columns(batch, **changed), reasons)

    def _tokens(self, column: pa.Array) -> pa.Array:
        ids, words, offsets = token_parts(column)
        rewritten = self.rewrite(words)
        table = WordTable()
        merged = table.add(spans_of(pc.if_else(pc.equal(rewritten, ""), words, rewritten)))
        return tokens_from_ids(merged[ids], table.words(), offsets)


def patch(texts: pa.Array, rows: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """Apply a Python function to the few `rows` (a Boolean array) that need it."""
    rows = rows.fill_null(False)
    if not rows.true_count:
        return texts
    changed = [change(text) for text in texts.filter(rows).to_pylist()]
    return pc.replace_with_mask(texts, rows, pa.array(changed, pa.string()))
