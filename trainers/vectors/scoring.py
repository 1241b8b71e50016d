"""Scores on word-similarity and analogy files, by the conventions of published figures.

Letter case is ignored, and the commonest spelling of a word stands for it. An item with an unknown
word is left out of the score and counted against the coverage.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline import SettingError, Vocabulary, read
from trainers.vectors.questions import Pair, Question, read_questions

ANALOGY_WORDS = 30_000  # Questions and answers come from this many of the commonest words.


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-20)


def commonest(vocabulary: Vocabulary) -> np.ndarray:
    """All ids by falling count. Continued training leaves them out of that order."""
    return np.argsort(-vocabulary.counts, kind="stable")


def evaluate(
    vocabulary: Vocabulary,
    unit_vectors: np.ndarray,
    respelt: Callable[[list[str]], list[str]],
    paths: Sequence[str | Path],
    **reading: Any,
) -> dict[str, Any]:
    """One file's scores; or for several, the means of their scores and then each file's."""
    if unused := sorted(reading.keys() - {"encoding"}):
        raise SettingError(f"Similarity and analogy files take no option {', '.join(unused)}.")
    if not paths:
        raise SettingError("Give at least one similarity or analogy file.")
    order = commonest(vocabulary)
    words, vectors = [vocabulary.words[i].casefold() for i in order], unit_vectors[order]
    files = {}
    for path in [each for given in paths for each in _files(given)]:
        pairs, questions = read_questions(path, **reading)
        asked = [*{w for p in pairs for w in p[:2]}, *{w for _, four in questions for w in four}]
        stored = {w: new.casefold() for w, new in zip(asked, respelt(asked), strict=True)}
        pairs = [(stored[a], stored[b], rating) for a, b, rating in pairs]
        questions = [(section, [stored[word] for word in four]) for section, four in questions]
        if pairs:
            files[str(path)] = _score_pairs(pairs, words, vectors)
        else:
            files[str(path)] = _score_analogies(questions, words[:ANALOGY_WORDS], vectors)
    if len(files) == 1:
        return files.popitem()[1]
    means = {}
    for key in ("spearman", "accuracy"):
        if scores := [each[key] for each in files.values() if each.get(key) is not None]:
            means[key] = sum(scores) / len(scores)
    return means | files


def _files(given: str | Path) -> list[str | Path]:
    """Each file of a folder or a glob has a scale of its own, so none may be pooled."""
    sources = read(given, format="txt").sources
    return [given] if len(sources) == 1 else [source.name for source in sources]


def _first_places(words: list[str]) -> dict[str, int]:
    return {word: place for place, word in reversed(list(enumerate(words)))}


def _score_pairs(pairs: list[Pair], words: list[str], vectors: np.ndarray) -> dict[str, Any]:
    ids = _first_places(words)
    known = [(ids[a], ids[b], rating) for a, b, rating in pairs if a in ids and b in ids]
    cosines = [float(vectors[a] @ vectors[b]) for a, b, _ in known]
    ratings = [rating for _, _, rating in known]
    is_defined = len(set(ratings)) > 1 and len(set(cosines)) > 1
    spearman = _spearman(ratings, cosines) if is_defined else None
    return {"spearman": spearman, "coverage": len(known) / len(pairs), "pairs": len(pairs)}


def _spearman(*series: list[float]) -> float:
    """SciPy's takes longer to import than the rest of an evaluation takes to run."""
    ranks = [pc.rank_quantile(pa.array(values)).to_numpy() for values in series]
    return float(np.corrcoef(ranks)[0, 1])


def _score_analogies(
    questions: list[Question], words: list[str], vectors: np.ndarray
) -> dict[str, Any]:
    ids = _first_places(words)
    known = [question for question in questions if all(word in ids for word in question[1])]
    asked = np.array([[ids[word] for word in four] for _, four in known], int).reshape(-1, 4)
    meanings = np.array([ids[word] for word in words])  # Spellings of one word share a number.
    is_right = _answer(asked[:, :3], vectors[: len(words)], meanings) == asked[:, 3]
    sections = np.array([section for section, _ in known])
    return {
        "accuracy": float(is_right.mean()) if known else None,
        "coverage": len(known) / len(questions),
        "questions": len(questions),
        "sections": {
            name: float(is_right[sections == name].mean())
            for name in dict.fromkeys(sections.tolist())
            if name
        },
    }


def _answer(given: np.ndarray, vectors: np.ndarray, meanings: np.ndarray) -> np.ndarray:
    """For each a, b, c, the word other than those that is nearest to b - a + c."""
    answers = np.empty(len(given), int)
    for start in range(0, len(given), 256):
        a, b, c = given[start : start + 256].T
        scores = (vectors[b] - vectors[a] + vectors[c]) @ vectors.T
        for words in (a, b, c):
            scores[meanings == words[:, None]] = -np.inf
        answers[start : start + 256] = meanings[scores.argmax(axis=1)]
    return answers
