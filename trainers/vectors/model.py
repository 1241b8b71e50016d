"""Trained or imported word vectors, and the questions that they answer."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import xxhash

from pipeline import CorpusmillError, SettingError, Tokenizer, Vocabulary, available_cores
from trainers.saved import Arrays, ModelError, ModelFolder, SavedModel, read_model
from trainers.training import Epoch
from trainers.training.checks import check_positive
from trainers.vectors import formats, scoring
from trainers.vectors.examples import Bags
from trainers.vectors.queries import Queries
from trainers.vectors.subwords import Subwords, mean_rows

if TYPE_CHECKING:
    from trainers.vectors.module import Word2Vec

KIND = "vectors"
Words = str | Sequence[str]


class UnknownWordError(CorpusmillError, LookupError):
    """A word has no vector."""


class WordVectors:
    """Row `i` of `vectors` belongs to `words[i]`.

    Beside "vectors", `weights` holds what word2vec needs to train on: "outputs" and, with
    subwords, "inputs" (the words' own rows, then the n-grams').
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        weights: Arrays,
        settings: dict[str, Any],
        subwords: Subwords | None = None,
        tokenizer: Tokenizer | None = None,
        history: Sequence[Epoch] = (),
    ) -> None:
        self.vocabulary, self.words = vocabulary, vocabulary.words
        self.weights, self.vectors = weights, weights["vectors"]
        self.dimension: int = self.vectors.shape[1]
        self.settings, self.subwords, self.tokenizer = settings, subwords, tokenizer
        self.history = list(history)

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: str) -> bool:
        return self._queries.as_stored(word) in self._queries.ids

    def __getitem__(self, word: str) -> np.ndarray:
        """The vector of a word, written as in the corpus or as in its raw text."""
        word = self._queries.as_stored(word)
        if (row := self._queries.ids.get(word)) is not None:
            return self.vectors[row].copy()
        vectors, found = self._lookup([word])
        if not found[0]:
            column, example = self.settings.get("column"), self.common_words(1)[0]
            raise UnknownWordError(self._queries.explain_unknown(word, column, example))
        return vectors[0]

    def similar(self, words: Words, top: int = 10, minus: Words = ()) -> list[tuple[str, float]]:
        """The words nearest to the sum of `words` less those in `minus`, with their cosines."""
        check_positive(top=top)
        added, taken = self._stored(words), self._stored(minus)
        if not added:
            raise SettingError("Give at least one word.")
        signs = np.array([1] * len(added) + [-1] * len(taken), np.float32)
        query = signs @ scoring.unit(np.array([self[word] for word in added + taken]))
        cosines = self.unit_vectors @ scoring.unit(query)
        count = min(top + len(signs), len(self))
        best = np.argpartition(-cosines, count - 1)[:count]
        ranked = [(self.words[i], float(cosines[i])) for i in best[np.argsort(-cosines[best])]]
        return [pair for pair in ranked if pair[0] not in added + taken][:top]

    def common_words(self, count: int = 5) -> list[str]:
        """The commonest words, with numbers, marks and single letters put last."""
        words = [self.words[i] for i in scoring.commonest(self.vocabulary)]
        return sorted(words, key=lambda word: len(word) < 2 or not word.isalpha())[:count]

    def analogy(self, a: str, b: str, c: str, top: int = 10) -> list[tuple[str, float]]:
        """`a` is to `b` as `c` is to these words."""
        return self.similar([b, c], top, minus=a)

    def similarity(self, first: str, second: str) -> float:
        one, other = self[first], self[second]
        return float(one @ other) / (math.sqrt(float(one @ one) * float(other @ other)) or 1)

    def embed(self, texts: Words) -> np.ndarray:
        """A row for each raw text: the mean vector of its words, or zeros if none has a vector."""
        records = self._queries.split(_listed(texts), self.settings.get("column"))
        tokens = records.flatten().cast(pa.string()).dictionary_encode()
        vectors, found = self._lookup(tokens.dictionary.to_pylist())
        rows = tokens.indices.to_numpy()
        kept = np.flatnonzero(found[rows])
        starts = kept.searchsorted(records.offsets.to_numpy()[:-1] - records.offsets[0].as_py())
        return mean_rows(vectors, Bags(rows[kept], starts.astype(np.int32)))

    def evaluate(self, *inputs: str | Path, **reading: Any) -> dict[str, Any]:
        """Scores and coverage on files of word pairs with ratings, and files of analogies."""
        return scoring.evaluate(
            self.vocabulary, self.unit_vectors, self._queries.respelt, inputs, **reading
        )

    def export(self, path: str | Path, format: str = "word2vec-text") -> None:
        formats.write_vectors(path, format, self.words, self.vectors)

    def plot(
        self, path: str | Path, words: Words = (), count: int = 200, font: str | Path | None = None
    ) -> None:
        """A t-SNE map of `count` words: the commonest, or else `words` and their neighbours."""
        from trainers.vectors.plot import draw_map

        check_positive(count=count)
        chosen = list(dict.fromkeys(self._stored(words)))
        colours = {word: colour for colour, word in enumerate(chosen)}
        for colour, word in enumerate(chosen):
            neighbours = self.similar(word, count)[: max(count // len(chosen) - 1, 0)]
            colours = dict.fromkeys(dict(neighbours), colour) | colours
        if not chosen:
            colours = dict.fromkeys(self.common_words(count), 0)
        draw_map(path, colours, scoring.unit(self._lookup(list(colours))[0]), chosen, font)

    def module(self) -> "Word2Vec":
        """The torch module, on the same memory as these weights."""
        from torch import from_numpy

        from trainers.vectors.module import Word2Vec

        if "outputs" not in self.weights:
            raise ModelError("Only vectors from train_word2vec have a module. Use `.vectors`.")
        inputs = self.weights.get("inputs", self.vectors)
        spelling = None if self.subwords is None else self.subwords.spelling(self.words)
        return Word2Vec(from_numpy(inputs), from_numpy(self.weights["outputs"]), spelling)

    @cached_property
    def unit_vectors(self) -> np.ndarray:
        return scoring.unit(self.vectors)

    @property
    def identity(self) -> str:
        """Equal only for the same words and weights."""
        digest = xxhash.xxh3_64("\0".join(self.words).encode())
        for name in sorted(self.weights):
            digest.update(np.ascontiguousarray(self.weights[name]).data)
        return digest.hexdigest()

    def write(self, folder: ModelFolder) -> None:
        documents = {"vocabulary": self.vocabulary.to_json(), "history": self.history}
        if self.subwords is not None:
            documents["ngrams"] = self.subwords.ngrams.to_json()
        if self.tokenizer is not None:
            documents["tokenizer"] = self.tokenizer.to_json()
        folder.save(KIND, self.settings, self.weights, **documents)

    @classmethod
    def load(cls, path: str | Path, functions: Sequence[Any] = ()) -> Self:
        """Like `trainers.load`, but refuses any other kind of model."""
        return cls.from_saved(read_model(path, KIND), functions)

    @classmethod
    def finished(cls, folder: ModelFolder, identity: Any, workers: int | None) -> Self | None:
        """What this very run has left in `folder`. Only one worker's result is repeatable."""
        saved = folder.finished(KIND, [identity, (workers or available_cores()) == 1])
        return None if saved is None else cls.from_saved(saved)

    @classmethod
    def from_saved(cls, saved: SavedModel, functions: Sequence[Any] = ()) -> Self:
        documents, subwords, tokenizer = saved.documents, None, None
        if "ngrams" in documents:
            lengths = saved.settings["ngrams"]
            subwords = Subwords(Vocabulary(**documents["ngrams"]), lengths and tuple(lengths))
        if "tokenizer" in documents:
            tokenizer = Tokenizer.from_json(documents["tokenizer"], functions)
        history = [Epoch(*epoch) for epoch in documents["history"]]
        vocabulary = Vocabulary(**documents["vocabulary"])
        return cls(vocabulary, saved.arrays, saved.settings, subwords, tokenizer, history)

    def _lookup(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """A vector for each word, and whether it is real."""
        ids = self.vocabulary.lookup(words)
        vectors, found = self.vectors[ids], ids >= 0
        if self.subwords is not None and len(unseen := np.flatnonzero(~found)):
            bags = self.subwords.bags([words[i] for i in unseen])
            vectors[unseen] = mean_rows(self.weights["inputs"][len(self) :], bags)
            found[unseen] = np.diff(bags.offsets, append=len(bags.ids)) > 0
        return vectors, found

    def _stored(self, words: Words) -> list[str]:
        return list(map(self._queries.as_stored, _listed(words)))

    @cached_property
    def _queries(self) -> Queries:
        return Queries(self.vocabulary, self.tokenizer)


def import_vectors(
    path: str | Path, out: str | Path | None = None, encoding: str | None = None
) -> WordVectors:
    """Read a word2vec text or binary file, or GloVe text, and save it in the folder `out`."""
    words, vectors = formats.read_vectors(path, encoding)
    vocabulary = Vocabulary(words, np.zeros(len(words), np.int64))
    model = WordVectors(vocabulary, {"vectors": vectors}, {"algorithm": "imported"})
    with ModelFolder(out) as folder:
        if folder.finished(KIND, model.identity) is None:
            model.write(folder)
    return model


def _listed(words: Iterable[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)
