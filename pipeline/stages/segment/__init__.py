"""Text into tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from pipeline.columns import as_strings, token_column, with_columns
from pipeline.errors import SettingError
from pipeline.kernels.spans import gather
from pipeline.readers.wordlists import WordList, read_word_list
from pipeline.stages.base import Stage, rewrite
from pipeline.stages.segment import units
from pipeline.stages.segment.lexicon import Entry, Lexicon, load_lexicon, parse_entry
from pipeline.stages.segment.likeliest import cut_likeliest
from pipeline.stages.segment.tokens import Cuts, split_plainly

_PLAIN = {"whitespace": units.BETWEEN_SPACES, "char": units.VISIBLE_CHARACTERS}
METHODS = ("mixed", "jieba", *_PLAIN)
_BYTES_AT_ONCE = 1 << 20


@dataclass
class Segment(Stage):
    """Adds `tokens`, and `target_tokens` for a target. Tokens that the input gave stay as they are.

    `mixed` makes jieba's cuts in Chinese and keeps Latin words, numbers, URLs, e-mail addresses
    and emoji whole. `jieba` gives what `jieba.lcut` gives, less whitespace. `user_dict` is a file,
    or a list of files and lines, in jieba's format: `word [frequency] [tag]`.
    """

    method: str = "mixed"
    user_dict: WordList = ()

    gives = ("tokens",)
    changes_text = True

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise SettingError(f"No segmenter '{self.method}'. Choose from {', '.join(METHODS)}.")
        self.user_dict = read_word_list(self.user_dict)
        if self.user_dict and self.method in _PLAIN:
            raise SettingError(f"The {self.method} segmenter uses no dictionary. Choose mixed.")

    def after(self, earlier: Sequence[Stage]) -> Self:
        if any(isinstance(stage, Segment) for stage in earlier):
            raise SettingError("The text is already segmented. Keep one Segment.")
        if not self.user_dict:
            return self
        bound = replace(self)
        words, frequencies = zip(*self._entries, strict=True)
        entries = zip(rewrite(words, earlier), frequencies, strict=True)
        bound._entries = tuple(entry for entry in entries if entry[0])
        return bound

    def apply(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        names = batch.schema.names
        columns = {
            tokens: token_column(*self._cuts(batch[text].fill_null("")))
            for text, tokens in (("text", "tokens"), ("target", "target_tokens"))
            if text in names and tokens not in names
        }
        return with_columns(batch, **columns)

    def cut(self, text: str) -> list[str]:
        """The tokens of one string."""
        return gather(self._cuts(pa.array([text], pa.string()))[0]).to_pylist()

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where each token of `cut(text)` starts and ends in `text`."""
        tokens, _ = self._cuts(pa.array([text], pa.string()))
        characters = np.flatnonzero(tokens.data[: len(text.encode())] & 0xC0 != 0x80)
        starts, ends = np.searchsorted(characters, [tokens.starts, tokens.ends]).tolist()
        return list(zip(starts, ends, strict=True))

    def cut_batch(self, texts: Any) -> pa.ListArray:
        """The tokens of each text in a list or an Arrow array. A null has no tokens."""
        texts = as_strings(texts).fill_null("")
        step = max(1, len(texts) * _BYTES_AT_ONCE // max(texts.nbytes, 1))
        parts = [pa.array([], pa.list_(pa.string()))]
        for start in range(0, len(texts), step):
            tokens, offsets = self._cuts(texts[start : start + step])
            parts.append(pa.ListArray.from_arrays(offsets, gather(tokens)))
        return pa.concat_arrays(parts)

    def _cuts(self, texts: pa.Array) -> Cuts:
        if self.method in _PLAIN:
            return split_plainly(texts, _PLAIN[self.method])
        return cut_likeliest(texts, self._lexicon)

    @cached_property
    def _entries(self) -> tuple[Entry, ...]:
        return tuple(map(parse_entry, read_word_list(self.user_dict)))

    @cached_property
    def _lexicon(self) -> Lexicon:
        return load_lexicon(self.method == "mixed", self._entries)
