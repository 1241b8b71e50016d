"""Word2vec's text and binary files."""

import codecs
import io
import logging
import re
import zlib
from collections.abc import Iterator
from itertools import chain
from lzma import LZMAError
from pathlib import Path
from zipfile import BadZipFile

import fsspec
import numpy as np
import orjson

from pipeline import CorpusmillError, InputError, check_choice, read_lines

log = logging.getLogger("trainers")

FORMATS = ("word2vec-text", "word2vec-binary")
_HEADER = r"\s*(\d+) +(\d+)\s*"

Entries = Iterator[tuple[str, np.ndarray]]


def write_vectors(path: str | Path, format: str, words: list[str], vectors: np.ndarray) -> None:
    check_choice("format", format, FORMATS)
    try:
        with fsspec.open(str(path), "wb", compression="infer", expand=False) as file:
            file.write(b"%d %d\n" % vectors.shape)
            for word, vector in zip(_without_spaces(words), vectors, strict=True):
                numbers = _decimals(vector) if format == "word2vec-text" else vector.tobytes()
                file.write(b"%b %b\n" % (word.encode(), numbers))
    except OSError as error:
        raise CorpusmillError(f"Cannot write {path}: {error.strerror}.") from None


def read_vectors(path: str | Path, encoding: str | None = None) -> tuple[list[str], np.ndarray]:
    """The words and vectors of a binary or text file. A text file needs no header."""
    try:
        with fsspec.open(str(path), compression="infer", expand=False) as file:
            header = re.fullmatch(_HEADER.encode(), file.readline(100))
            start = file.tell()
            if header and not _is_text(file.readline(1 << 20), int(header[2])):
                file.seek(start)
                return _collect(
                    path, _binary_entries(file, int(header[1]), int(header[2]), encoding)
                )
        return _collect(path, _text_entries(path, encoding))
    except (OSError, EOFError, ValueError, LookupError, zlib.error, LZMAError, BadZipFile) as error:
        problem = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read vectors from {path}: {problem}.") from None


def _without_spaces(words: list[str]) -> Iterator[str]:
    """These formats end a word at a space. `_` takes its place, and is added to avoid a clash."""
    taken = set(words)
    for word in words:
        if (name := re.sub(r"\s", "_", word)) != word:
            while name in taken:
                name += "_"
            taken.add(name)
        yield name


def _decimals(vector: np.ndarray) -> bytes:
    """The shortest digits that read back as the same floats."""
    return orjson.dumps(vector, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].replace(b",", b" ")


def _is_text(line: bytes, dimension: int) -> bool:
    numbers = line.split()[1:][-dimension:]
    is_numeric = all(re.fullmatch(rb"[-+.\deE]+|-?nan|-?inf", number) for number in numbers)
    return not line.strip() or (is_numeric and len(numbers) >= min(dimension, 2))


def _binary_entries(
    file: io.BufferedIOBase, count: int, dimension: int, encoding: str | None
) -> Entries:
    decoder = codecs.getincrementaldecoder(encoding or "utf-8")
    for number in range(count):
        word = bytearray()
        while (byte := file.read(1)) not in (b" ", b""):
            word += byte
        if len(numbers := file.read(4 * dimension)) < 4 * dimension:
            raise ValueError(f"it ends after {number} of {count} words")
        try:  # The original tool cuts long words off, even inside a character.
            text = (rest := decoder()).decode(bytes(word).lstrip(b"\n"))
        except UnicodeDecodeError:
            problem = f"word {number + 1} is not {encoding or 'UTF-8'}"
            raise ValueError(f"{problem}. Name the encoding, as in --encoding gbk") from None
        yield text + "\ufffd" * bool(rest.getstate()[0]), np.frombuffer(numbers, "<f4")
    if file.read(16).strip():
        raise ValueError(f"it holds more than the {count} words that its header gives")


def _text_entries(path: str | Path, encoding: str | None) -> Entries:
    lines = (line for line in read_lines(path, encoding) if line.strip())
    if (first := next(lines, None)) is None:
        return
    header = re.fullmatch(_HEADER, first)
    dimension, count = int(header[2]) if header else len(first.split()) - 1, 0
    for line in lines if header else chain([first], lines):
        try:
            yield _text_entry(line, dimension)
        except ValueError:
            problem = f"is not a word and its {dimension} numbers"
            raise ValueError(f"the line that starts {line[:30]!r} {problem}") from None
        count += 1
    if header and count != int(header[1]):
        raise ValueError(f"its header gives {header[1]} words, but it holds {count}")


def _text_entry(line: str, dimension: int) -> tuple[str, np.ndarray]:
    # From the right, as some published files have spaces inside words.
    word, *numbers = line.replace("\t", " ").rstrip(" \r\n").rsplit(" ", dimension)
    if not 0 < len(numbers) == dimension or re.search(r" -?\d[-+.\deE]*$", word):
        raise ValueError
    return word, np.array(numbers, np.float32)


def _collect(path: str | Path, entries: Entries) -> tuple[list[str], np.ndarray]:
    vectors: dict[str, np.ndarray] = {}
    repeats = sum(vectors.setdefault(word, vector) is not vector for word, vector in entries)
    if not vectors:
        raise ValueError("it holds none")
    if repeats:
        log.warning("%s repeats %d words; the first vector of each is kept.", path, repeats)
    words, matrix = list(vectors), np.stack(list(vectors.values()))
    if len(broken := np.flatnonzero(~np.isfinite(matrix).all(axis=1))):
        raise ValueError(f"the vector of {words[broken[0]]!r} is not finite")
    return words, matrix
