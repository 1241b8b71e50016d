"""From what a user types to the words that a corpus holds."""

import unicodedata
from contextlib import suppress
from difflib import get_close_matches

import pyarrow as pa

from pipeline import Segment, SettingError, Tokenizer, Vocabulary

_USUAL_STAGES = {"normalize", "segment", "remove_stopwords"}


class Queries:
    """Imported vectors have no `tokenizer`."""

    def __init__(self, vocabulary: Vocabulary, tokenizer: Tokenizer | None) -> None:
        self._tokenizer = tokenizer
        #: One word is found far faster here than in the vocabulary's own table.
        self.ids = {word: number for number, word in enumerate(vocabulary.words)}
        stages = tokenizer.to_json()["stages"] if tokenizer else []
        self._is_usual = {stage["name"] for stage in stages} <= _USUAL_STAGES
        self._is_lowered = any(stage.get("lowercase") for stage in stages)

    def as_stored(self, word: str) -> str:
        if word in self.ids or self._stays_as_it_is(word):
            return word
        if word.encode(errors="replace").decode() != word:
            raise SettingError(f"{word!r} is not valid Unicode. Check the terminal's encoding.")
        return self.respelt([word])[0]

    def respelt(self, words: list[str]) -> list[str]:
        """As the corpus would hold them; as they are if that needs a function that is missing."""
        if self._tokenizer is not None:
            with suppress(SettingError):
                return self._tokenizer.process(words)["text"].to_pylist()
        return words

    def split(self, texts: list[str], column: str | None) -> pa.ListArray:
        batch = None if self._tokenizer is None else self._tokenizer.process(texts)
        if batch is None or "tokens" not in batch.column_names:  # Its tokens came ready cut.
            cut, known = Segment().cut, self.ids
            records = [
                [word for part in text.split() for word in ([part] if part in known else cut(part))]
                for text in (texts if batch is None else batch["text"].to_pylist())
            ]
            return pa.array(records, pa.list_(pa.string()))
        return batch[column or ("terms" if "terms" in batch.column_names else "tokens")]

    def explain_unknown(self, word: str, column: str | None, example: str) -> str:
        problem, tokens = f"{word!r} has no vector", []
        if self._tokenizer is not None:
            with suppress(SettingError):
                tokens = self.split([word], "tokens")[0].as_py()
        if len(tokens) > 1:
            return f"{problem}: the corpus cuts it into the words {' '.join(tokens)}."
        if tokens and not self.split([word], column)[0].as_py():
            return f"{problem}: it is a stop word. Train with --column tokens to keep those."
        other_cases = [each for each in self.ids if each.casefold() == word.casefold()]
        close = ", ".join(other_cases or get_close_matches(word, self.ids, cutoff=0.66))
        return f"{problem}: it is absent from the corpus or too rare. " + (
            f"Close spellings: {close}." if close else f"Try {example!r}."
        )

    def _stays_as_it_is(self, word: str) -> bool:
        """Running the stages on one word takes a millisecond, and seldom changes it."""
        is_plain = (
            word.isprintable() and " " not in word and unicodedata.is_normalized("NFKC", word)
        )
        return self._is_usual and is_plain and not (self._is_lowered and word != word.lower())
