"""Line-by-line files that are not corpora: dictionaries, stop-word lists and the like."""

import os
from collections.abc import Iterable, Iterator

from pipeline.errors import InputError
from pipeline.readers.finding import PathLike, find_files
from pipeline.readers.framing import cut_lines
from pipeline.readers.options import ReadOptions

#: A file; or entries, among which a `Path` stands for the lines of that file.
WordList = PathLike | Iterable[PathLike]


def read_word_list(entries: WordList) -> list[str]:
    if isinstance(entries, str | os.PathLike):
        entries = read_lines(entries)
    elif isinstance(entries, set | frozenset):
        entries = sorted(entries, key=str)  # A recipe must be the same in every process.
    words = []
    for entry in entries:
        if isinstance(entry, os.PathLike):
            words += read_word_list(entry)
        elif word := entry.strip().strip("\ufeff"):
            words.append(word)
    return words


def read_lines(path: PathLike, encoding: str | None = None) -> Iterator[str]:
    """The lines that are not blank, whatever the file's encoding, line ends and compression."""
    return (text for _, text in numbered_lines(path, encoding))


def numbered_lines(path: PathLike, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """`read_lines`, each with its line number."""
    for file in find_files([path], ReadOptions("txt", encoding)):
        with file.text() as text:
            for frame in text.frames(cut_lines):
                for line, raw in zip(frame.lines.tolist(), frame.raws(), strict=True):
                    try:
                        yield line, raw.decode()
                    except UnicodeDecodeError:
                        raise InputError(
                            f"Line {line:,} of {file.name} cannot be decoded. Save it as UTF-8."
                        ) from None
