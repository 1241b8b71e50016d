"""Personal data, replaced wherever a record holds it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.columns import PLACE, TOKENS, token_lists, tokens_from_lists, with_columns
from pipeline.errors import SettingError
from pipeline.settings import check_choice
from pipeline.stages.base import Verdict
from pipeline.stages.rewriting import Rewriter, patch

_MAILBOX = r"[A-Za-zÀ-ɏ0-9._%+'-]"
_DAY = r"\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])"
_GAP = r"[-. ]?"
_PHONES = (
    rf"(?:(?:\+|00)?86{_GAP}|\(\+?86\) ?)?1[3-9]\d(?:{_GAP}\d){{8}}",  # A mobile in China
    r"(?:\+|00(?=\d\d?[- (]))[1-9](?:[-. ()]{0,2}\d){7,14}",  # With a country code
    r"(?:\(0\d{2,4}\) ?|0[1-9]\d{1,3}[- —]?)\d{3,4}[- ]?\d{4}",  # With an area code
    r"[48]00[- ]?\d{3}[- ]?\d{4}",  # A service line
    r"(?:1[-. ])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[-. ])\d{3}[-. ]\d{4}",  # North America
)
_PATTERNS = {
    "email": rf"(?<!{_MAILBOX}){_MAILBOX}++@[A-Za-zÀ-ɏ0-9-]++(?:\.[A-Za-z0-9-]++)+",
    "id": rf"(?<!\d)[1-9]\d{{5}}[- ]?(?:(?:19|20){_DAY}[- ]?\d{{3}}[\dXx]|{_DAY}\d{{3}})(?!\d)",
    "phone": rf"(?<!\d)(?<!\b0\.)(?:{'|'.join(_PHONES)})(?!\d)",
}
#: Arrow finds the texts that may hold a match, much faster than Python could.
_SUSPECT = r"[@＠]|[0-9０-９](?:[^0-9０-９]{0,3}[0-9０-９]){7}"
_NARROW = {point: point - 0xFEE0 for point in range(0xFF01, 0xFF5F)} | {0x3000: 32, 0xA0: 32}
_NARROW |= dict.fromkeys(map(ord, "‐‑‒–−"), ord("-"))
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")


@dataclass
class Mask(Rewriter):
    """Replaces e-mail addresses, phone numbers and Chinese ID numbers by `[EMAIL]`, `[PHONE]` and
    `[ID]`: in every column, and in the drop log. A number column loses the values that match."""

    kinds: Sequence[str] = tuple(_PATTERNS)

    masks = True

    def __post_init__(self) -> None:
        self.kinds = [self.kinds] if isinstance(self.kinds, str) else list(self.kinds)
        if not self.kinds:
            raise SettingError(f"Mask needs one or more kinds of {', '.join(_PATTERNS)}.")
        for kind in self.kinds:
            check_choice("A kind to mask", kind, _PATTERNS)
        chosen = (f"(?P<{kind.upper()}>{p})" for kind, p in _PATTERNS.items() if kind in self.kinds)
        self._pattern = re.compile("|".join(chosen), re.ASCII)

    def rewrite(self, texts: pa.Array) -> pa.Array:
        return patch(texts, pc.match_substring_regex(texts, _SUSPECT), self._text)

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
        return None if len(digits) > 7 and self._pattern.fullmatch(digits) else value

    def _text(self, text: str) -> str:
        visible, parts, done = _INVISIBLE.sub("", text), [], 0
        for match in self._matches(visible):
            parts += visible[done : match.start()], f"[{match.lastgroup}]"
            done = match.end()
        return "".join(parts) + visible[done:] if parts else text

    def _token_list(self, tokens: list[str]) -> list[str]:
        """Each token that has a part in a match is replaced, so tags stay aligned."""
        masked, visible = list(tokens), [_INVISIBLE.sub("", token) for token in tokens]
        for glue in ("", " "):
            starts = list(accumulate((len(token + glue) for token in visible), initial=0))
            for match in self._matches(glue.join(visible)):
                first = bisect_right(starts, match.start()) - 1
                for i in range(first, bisect_left(starts, match.end())):
                    masked[i] = f"[{match.lastgroup}]"
        return masked

    def _matches(self, text: str) -> Iterator[re.Match[str]]:
        """Matches are sought in a copy of equal length that has no full-width forms."""
        return self._pattern.finditer(text if text.isascii() else text.translate(_NARROW))
