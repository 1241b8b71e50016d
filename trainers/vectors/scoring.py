"""Scores on word-similarity and analogy files, by the conventions of published figures.

Letter case is ignored, and the commonest spelling of a word stands for it. An item with an unknown
word is left out of the score and counted against the coverage.
"""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pipeline import InputError, SettingError, Vocabulary, read_lines

ANALOGY_WORDS = 30_000  # Questions and answers come from this many of the commonest words.

Pair = tuple[str, str, float]
Question = tuple[str, list[str]]  # Its section, and its four words.


class _Row(NamedTuple):
    line: int
    section: str
    fields: list[str]
    rating: float | None


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-20)


def commonest(vocabulary: Vocabulary) -> np.ndarray:
    """All ids by falling count. Continued training leaves them out of that order."""
    return np.argsort(-vocabulary.counts, kind="stable")


def evaluate(
    vocabulary: Vocabulary, unit_vectors: np.ndarray, paths: Sequence[str | Path], **reading: Any
) -> dict[str, Any]:
    """One file's scores; or for several, the means of their scores and then each file's."""
    if unused := sorted(reading.keys() - {"encoding"}):
        raise SettingError(f"Similarity and analogy files take no option {', '.join(unused)}.")
    if not paths:
        raise SettingError("Give at least one similarity or analogy file.")
    order = commonest(vocabulary)
    words, vectors = [vocabulary.words[i].casefold() for i in order], unit_vectors[order]
    files = {}
    for path in paths:
        pairs, questions = _read(path, **reading)
        if pairs:
            files[str(path)] = _score_pairs(pairs, words, vectors)
        else:
            files[str(path)] = _score_analogies(questions, words[:ANALOGY_WORDS], vectors)
    if len(files) == 1:
        return files[str(paths[0])]
    means = {}
    for key in ("spearman", "accuracy"):
        if scores := [each[key] for each in files.values() if each.get(key) is not None]:
            means[key] = sum(scores) / len(scores)
    return means | files


def _read(path: str | Path, **reading: Any) -> tuple[list[Pair], list[Question]]:
    """A file holds pairs if most lines have a number in third place, and otherwise analogies."""
    rows, section = [], ""
    for number, line in enumerate(map(str.strip, read_lines(path, **reading)), 1):
        if line.startswith(": "):
            section = line[2:].strip()
        elif line.strip(",;") and not line.startswith("#"):
            fields = _fields(line.casefold())
            rows.append(_Row(number, section, fields, _rating(fields)))
    if not rows:
        raise InputError(f"{path} holds no word pairs and no analogies.")
    if 2 * sum(row.rating is not None for row in rows) >= len(rows):
        rows = rows[rows[0].rating is None :]  # Skip a header.
        _refuse(path, [row for row in rows if row.rating is None])
        return [(row.fields[0], row.fields[1], row.rating or 0) for row in rows], []
    _refuse(path, [row for row in rows if len(row.fields) != 4])
    return [], [(row.section, row.fields) for row in rows]


def _refuse(path: str | Path, misfits: list[_Row]) -> None:
    if misfits:
        raise InputError(
            f"{path}, line {misfits[0].line}: every line must hold two words and a rating, "
            "or every line the four words of an analogy."
        )


def _fields(line: str) -> list[str]:
    for delimiter in "\t,;":
        if len(fields := next(csv.reader([line], delimiter=delimiter))) >= 3:
            return [field.strip() for field in fields]
    return line.split()


def _rating(fields: list[str]) -> float | None:
    is_rated = len(fields) > 2 and re.fullmatch(r"[-+]?\d*\.?\d+(e[-+]?\d+)?", fields[2])
    return float(fields[2]) if is_rated else None


def _first_places(words: list[str]) -> dict[str, int]:
    return {word: place for place, word in reversed(list(enumerate(words)))}


def _score_pairs(pairs: list[Pair], words: list[str], vectors: np.ndarray) -> dict[str, Any]:
    from scipy.stats import spearmanr

    ids = _first_places(words)
    known = [(ids[a], ids[b], rating) for a, b, rating in pairs if a in ids and b in ids]
    cosines = [vectors[a] @ vectors[b] for a, b, _ in known]
    ratings = [rating for _, _, rating in known]
    is_defined = len(set(ratings)) > 1 and len(set(cosines)) > 1
    spearman = float(spearmanr(ratings, cosines).statistic) if is_defined else None
    return {"spearman": spearman, "coverage": len(known) / len(pairs), "pairs": len(pairs)}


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
