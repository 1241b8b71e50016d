"""Personal data, replaced wherever a record holds it."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.columns import PLACE, TOKENS, token_lists, tokens_from_lists, with_columns
from pipeline.errors import SettingError
from pipeline.settings import check_choice
from pipeline.stages.base import Verdict
from pipeline.stages.mask.finding import PATTERNS, matches, pieces, visible
from pipeline.stages.rewriting import Rewriter, patch


@dataclass
class Mask(Rewriter):
    """Replaces e-mail addresses, phone numbers and Chinese ID numbers by `[EMAIL]`, `[PHONE]` and
    `[ID]`: in every column, and in the drop log. A number column loses the values that match."""

    kinds: Sequence[str] = tuple(PATTERNS)

    masks = True

    def __post_init__(self) -> None:
        self.kinds = [self.kinds] if isinstance(self.kinds, str) else list(self.kinds)
        if not self.kinds:
            raise SettingError(f"Mask needs one or more kinds of {', '.join(PATTERNS)}.")
        for kind in self.kinds:
            check_choice("A kind to mask", kind, PATTERNS)

    def rewrite(self, texts: pa.Array) -> pa.Array:
        parts, offsets, suspect = pieces(texts)
        if not suspect.any():
            return texts
        parts = patch(parts, pa.array(suspect), self._text)
        return pc.binary_join(pa.ListArray.from_arrays(offsets, parts, mask=texts.is_null()), "")

    def apply(self, batch: pa.RecordBatch) -> Verdict:
        names = [name for name in batch.schema.names if name not in PLACE]
        masked = with_columns(batch, **{name: self._column(batch[name]) for name in names})
        changed = pc.not_equal(masked["text"], batch["text"]).true_count
        return Verdict(masked, notes={"masked": changed})

    def _column(self, column: pa.Array) -> pa.Array:
        kind = column.type
        if kind == pa.string():
            return self.rewrite(column)
        if kind == TOKENS:
            return tokens_from_lists(list(map(self._token_list, token_lists(column))))
        if pa.types.is_boolean(kind) or pa.types.is_temporal(kind) or pa.types.is_null(kind):
            return column
        return pa.array(map(self._value, column.to_pylist()), kind)

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, bytes):
            return self._text(value.decode(errors="surrogateescape")).encode(
                errors="surrogateescape"
            )
        if isinstance(value, dict):
            return {key: self._value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self._value, value))
        digits = f"{value:.0f}" if isinstance(value, float) else str(value)
        return None if len(digits) > 7 and self._text(digits) != digits else value

    def _text(self, text: str) -> str:
        plain, parts, done = visible(text), list[str](), 0
        for match in matches(plain, self.kinds):
            parts += plain[done : match.start()], f"[{match.lastgroup}]"
            done = match.end()
        return "".join(parts) + plain[done:] if parts else text

    def _token_list(self, tokens: list[str]) -> list[str]:
        """Each token that has a part in a match is replaced, so tags stay aligned."""
        masked, plain = list(tokens), list(map(visible, tokens))
        for glue in ("", " "):
            starts = list(accumulate((len(token + glue) for token in plain), initial=0))
            for match in matches(glue.join(plain), self.kinds):
                first = bisect_right(starts, match.start()) - 1
                for i in range(first, bisect_left(starts, match.end())):
                    masked[i] = f"[{match.lastgroup}]"
        return masked
