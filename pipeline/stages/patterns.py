"""Stages that take a user's regular expression."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
import regex

from pipeline import limits
from pipeline.errors import SettingError
from pipeline.stages.base import Stage, Verdict, first_reason
from pipeline.stages.rewriting import Rewriter


@dataclass
class FilterRegex(Stage):
    """Drops the records in which `pattern` is found; with `keep`, all the others."""

    pattern: str
    keep: bool = False

    def __post_init__(self) -> None:
        with _explained(self.pattern):
            self._compiled = regex.compile(self.pattern)

    def apply(self, batch: pa.RecordBatch) -> Verdict:
        search, seconds = self._compiled.search, limits.REGEX_SECONDS
        with _explained(self.pattern):
            found = [search(text, timeout=seconds) for text in batch["text"].to_pylist()]
        failed = pa.array([bool(match) != self.keep for match in found], pa.bool_())
        reason = "lacks_pattern" if self.keep else "has_pattern"
        return Verdict(batch, first_reason(**{reason: failed}))


@dataclass
class Replace(Rewriter):
    r"""Replaces each match of `pattern`. In `replacement`, `\1` stands for the first group."""

    pattern: str
    replacement: str = ""

    def __post_init__(self) -> None:
        with _explained(self.pattern):
            self._compiled = regex.compile(self.pattern)
            regex.compile(f"|{self.pattern}\n", self._compiled.flags).match("").expand(
                self.replacement
            )

    def rewrite(self, texts: pa.Array) -> pa.Array:
        sub, new, seconds = self._compiled.sub, self.replacement, limits.REGEX_SECONDS
        with _explained(self.pattern):
            changed = [text and sub(new, text, timeout=seconds) for text in texts.to_pylist()]
        return pa.array(changed, pa.string())


@contextmanager
def _explained(pattern: str) -> Iterator[None]:
    try:
        yield
    except (regex.error, IndexError) as error:
        raise SettingError(
            f"The pattern {pattern!r} or its replacement is wrong: {error}"
        ) from None
    except TimeoutError:
        raise SettingError(
            f"The pattern {pattern!r} took over {limits.REGEX_SECONDS} s on one record. "
            "Look for a repeat inside a repeat, as in (a+)+."
        ) from None
