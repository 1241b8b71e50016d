"""Text into tokens."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from pipeline.columns import as_strings, token_column, with_columns
from pipeline.errors import SettingError
from pipeline.kernels.cuts import Cuts
from pipeline.kernels.spans import gather
from pipeline.kernels.words import WordTable
from pipeline.readers.wordlists import WordList, read_word_list
from pipeline.stages.base import Stage, rewrite
from pipeline.stages.segment import matching, units
from pipeline.stages.segment.lexicon import Entry, Lexicon, load_lexicon, parse_entry
from pipeline.stages.segment.likeliest import cut_likeliest
from pipeline.stages.segment.overlapping import cut_for_search, cut_full
from pipeline.stages.segment.posseg import cut_with_tags
from pipeline.stages.segment.trained import weights
from pipeline.stages.segment.units import split_plainly

Cutter = Callable[[pa.Array, Lexicon], Cuts]

_PLAIN = {"whitespace": units.BETWEEN_SPACES, "char": units.VISIBLE_CHARACTERS}
_BY_UNITS: dict[str, Cutter] = {
    "mixed": cut_likeliest,
    "forward": partial(matching.cut_longest, direction=matching.FORWARD),
    "backward": partial(matching.cut_longest, direction=matching.BACKWARD),
    "bidirectional": partial(matching.cut_longest, direction=matching.BIDIRECTIONAL),
}
_AS_JIEBA: dict[str, Cutter] = {
    "jieba": cut_likeliest,
    "frequency": partial(cut_likeliest, guess=False),
    "full": cut_full,
    "search": cut_for_search,
}
SEGMENTERS = (*_BY_UNITS, *_AS_JIEBA, "posseg", *_PLAIN)
_TRAINED = "trained"
_DERIVED = ("_lexicon", "_kept_whole", "_single")
_BYTES_AT_ONCE = 1 << 20
_LOADING = threading.Lock()


@dataclass
class Segment(Stage):
    """Adds `tokens`, and `target_tokens` for a target. Tokens that the input gave stay as they are.

    `mixed` makes jieba's cuts in Chinese and keeps Latin words, numbers, URLs, e-mail addresses
    and emoji whole. `jieba` gives what `jieba.lcut` gives, less whitespace. `posseg` also adds
    `tags`. `user_dict` is a file, or a list of files and lines, of `word [frequency] [tag]`.

    `method` may also be the folder of a trained segmenter. It then becomes `trained`, and `model`
    holds the weights, so that a corpus or a model never needs that folder again.
    """

    method: str | os.PathLike = "mixed"
    user_dict: WordList = ()
    model: str = field(default="", repr=False)

    changes_text = True

    def __post_init__(self) -> None:
        if self.method not in SEGMENTERS and not (self.method == _TRAINED and self.model):
            if not (folder := Path(self.method).expanduser()).is_dir():
                raise SettingError(
                    f"The segmenter cannot be '{self.method}'. Choose from "
                    f"{', '.join(SEGMENTERS)}, or give the folder of a trained one."
                )
            self.method, self.model = _TRAINED, weights.text_in(folder)
        self.user_dict = read_word_list(self.user_dict)
        if self.user_dict and self.method in _PLAIN:
            raise SettingError(f"The {self.method} segmenter uses no dictionary. Choose mixed.")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _DERIVED}

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in super().settings().items() if key != "model" or value}

    @property
    def gives(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("tokens", "tags") if self.method == "posseg" else ("tokens",)

    def after(self, earlier: Sequence[Stage]) -> Self:
        if any(isinstance(stage, Segment) for stage in earlier):
            raise SettingError("The text is already segmented. Keep one Segment.")
        if not self.user_dict:
            return self
        bound = replace(self)
        words = rewrite([entry.word for entry in self._entries], earlier)
        pairs = zip(self._entries, words, strict=True)
        bound._entries = tuple(entry._replace(word=word) for entry, word in pairs if word)
        return bound

    def apply(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        names, columns = batch.schema.names, {}
        if "tokens" not in names and self.method == "posseg":
            cuts, columns["tags"] = cut_with_tags(batch["text"], self._entries)
            columns["tokens"] = token_column(*cuts)
        for text, tokens in (("text", "tokens"), ("target", "target_tokens")):
            if text in names and tokens not in (*names, *columns):
                columns[tokens] = token_column(*self._cuts(batch[text].fill_null("")))
        return with_columns(batch, **columns)

    def cut(self, text: str) -> list[str]:
        """The tokens of one string."""
        if (single := self._single) and (tokens := single.cut(text)) is not None:
            return tokens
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
        method = str(self.method)
        if method in _PLAIN:
            return split_plainly(texts, _PLAIN[method])
        if method == _TRAINED:
            return weights.from_text(self.model).cut(texts, self._lexicon, self._kept_whole)
        if method == "posseg":
            return cut_with_tags(texts, self._entries)[0]
        return (_BY_UNITS | _AS_JIEBA)[method](texts, self._lexicon)

    @cached_property
    def _single(self) -> Any:
        from pipeline.stages.segment.single import SingleCutter  # It loads much of Numba.

        return SingleCutter(self._lexicon) if self.method in ("mixed", "jieba") else None

    @cached_property
    def _entries(self) -> tuple[Entry, ...]:
        return tuple(map(parse_entry, read_word_list(self.user_dict)))

    @cached_property
    def _lexicon(self) -> Lexicon:
        with _LOADING:  # Or each worker would derive the same tables.
            return load_lexicon(self.method in (*_BY_UNITS, _TRAINED), self._entries)

    @cached_property
    def _kept_whole(self) -> WordTable:
        words = [entry.word for entry in self._entries if entry.frequency != 0]
        return WordTable.of(pa.array(words, pa.string()))
