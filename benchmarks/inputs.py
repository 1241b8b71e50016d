"""Large inputs of real sentences."""

import random
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pipeline import read

SOURCES = {"Chinese": "chinese/news.txt.gz", "English": "english/wikipedia.txt.gz"}
_SENTENCE = {"Chinese": r"[^。！？\n]{4,}[。！？]", "English": r"[A-Z][^.!?\n]{20,}[.!?]"}


@cache
def texts(data: Path, language: str) -> list[str]:
    """The lines of a language's source."""
    stream = read(data / SOURCES[language], record="line")
    return [text for batch in stream.batches() for text in batch["text"].to_pylist()]


def mostly_distinct(data: Path, language: str, size: int) -> Iterator[str]:
    """About `size` bytes of lines: seeded random threes of sentences. A tenth repeat a line."""
    sentences = re.findall(_SENTENCE[language], "\n".join(texts(data, language)))
    glue, draw = "" if language == "Chinese" else " ", random.Random(0)
    earlier: list[list[str]] = []
    while size > 0:
        repeat = earlier and draw.random() < 0.1
        earlier.append(draw.choice(earlier) if repeat else draw.choices(sentences, k=3))
        line = glue.join(earlier[-1])
        size -= len(line.encode()) + 1
        yield line


def write_lines(path: Path, lines: Iterator[str] | list[str], encoding: str = "utf-8") -> Path:
    with path.open("w", encoding=encoding) as file:
        file.writelines(f"{line}\n" for line in lines)
    return path
