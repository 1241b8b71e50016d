"""From raw text to a generator's ids, and back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import regex

from pipeline import Corpus, InputError, Tokenizer, Vocabulary
from trainers.batches.columns import SpecialIds
from trainers.generator.recutting import Recutter, came_with_tokens

COLUMNS = {"word": "tokens", "char": "text"}

# Chinese and Japanese, with their punctuation, are written without spaces.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uffef…—·\s"
_NO_SPACE_AFTER = regex.compile(rf"[{_UNSPACED}(\[{{“‘$£¥€]$")
_NO_SPACE_BEFORE = regex.compile(rf"[{_UNSPACED}]|[.,;:!?%)\]}}”’]+$")


@dataclass
class Codec:
    """Turns records into ids the way that the training corpus was. Each gets an end mark."""

    unit: str
    vocabulary: Vocabulary
    tokenizer: Tokenizer
    given_tokens: bool = False  # Whether the training corpus came with its tokens.

    @cached_property
    def special(self) -> SpecialIds:
        return SpecialIds.after(self.vocabulary)

    def encode(self, texts: Sequence[str] | pa.Array) -> list[np.ndarray]:
        batch = self.tokenizer.process(texts)
        if self.unit == "word" and (self.given_tokens or "tokens" not in batch.column_names):
            words = list(map(self._recut, batch["text"].to_pylist()))
            batch = pa.record_batch({"tokens": pa.array(words, pa.list_(pa.string()))})
        return self._split(self.encode_batch(batch))

    def encode_stream(self, batches: Iterable[pa.RecordBatch]) -> Iterator[np.ndarray]:
        for batch in batches:
            if self.unit == "word" and "tokens" in batch.column_names:  # They are never cut again.
                given = self.tokenizer.process_batch(batch.select(["text", "tokens"]))
                yield from self._split(self.encode_batch(given))
            else:
                yield from self.encode(batch["text"])

    def encode_corpus(self, corpus: Corpus) -> Iterator[np.ndarray]:
        """A corpus that was built in another way is cut again from its text."""
        column = COLUMNS[self.unit]
        is_alike = corpus.tokenizer().to_json() == self.tokenizer.to_json()
        is_alike &= column in corpus.columns
        if is_alike and (not self.given_tokens or came_with_tokens(corpus, self.tokenizer)):
            for batch in corpus.batches([column]):
                yield from self._split(self.encode_batch(batch))
        else:
            yield from self.encode_stream(corpus.batches(["text"]))

    def encode_batch(self, batch: pa.RecordBatch) -> np.ndarray:
        """The ids of processed records, one after another."""
        ids, offsets = self.vocabulary.encode(batch[COLUMNS[self.unit]])
        return np.insert(
            np.where(ids < 0, self.special.unknown, ids), offsets[1:], self.special.end
        )

    def encode_prompt(self, prompt: str) -> np.ndarray:
        """The ids of an unfinished text. Its lines are records, as they are in `decode`."""
        if regex.search(r"\p{Surrogate}", prompt):
            raise InputError("The prompt is not valid Unicode. Set the terminal to UTF-8.")
        if not prompt:
            return np.empty(0, np.int32)
        lines = [prompt] if "\n" in self.vocabulary else prompt.split("\n")
        ids = np.concatenate(self.encode([*filter(str.strip, lines[:-1]), lines[-1]]))[:-1]
        # Normalising strips the space that says whether the last word is complete.
        if self.unit == "char" and prompt[-1:].isspace() and prompt[-1] in self.vocabulary:
            space = self.vocabulary.lookup([prompt[-1]])
            return ids if not len(ids) or ids[-1] == space[0] else np.append(ids, space)
        return ids

    def decode(self, prompt: str, ids: Sequence[int]) -> str:
        """`prompt` as it was typed, continued by `ids`, with a line break between records."""
        pieces, is_quoting = [prompt], prompt.rpartition("\n")[2].count('"') % 2 == 1
        for token in map(self.spell, ids[:-1] if ids[-1] == self.special.end else ids):
            inside_quotes = is_quoting and '"' in (pieces[-1][-1:], token)
            if self.unit == "word" and _needs_space(pieces[-1], token) and not inside_quotes:
                pieces.append(" ")
            is_quoting = token != "\n" and is_quoting != (token == '"')
            pieces.append(token)
        return "".join(pieces)

    def spell(self, token: int) -> str:
        return "\n" if token == self.special.end else self.vocabulary.words[token]

    @cached_property
    def _recut(self) -> Recutter:
        return Recutter(self.vocabulary)

    def _split(self, ids: np.ndarray) -> list[np.ndarray]:
        return np.split(ids, np.flatnonzero(ids == self.special.end) + 1)[:-1]


def _needs_space(before: str, token: str) -> bool:
    if token == "'" and before.endswith("s"):  # As in: my parents' house.
        return False
    return bool(before) and not (_NO_SPACE_AFTER.match(before[-1]) or _NO_SPACE_BEFORE.match(token))
