"""Line-by-line files that are not corpora: dictionaries, stop-word lists and the like."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pipeline.errors import InputError
from pipeline.readers.finding import find_files
from pipeline.readers.framing import cut_lines
from pipeline.readers.options import ReadOptions
from pipeline.urls import PathLike, Url

#: A file; or entries, among which a `Path` or a file's name stands for that file's lines.
WordList = PathLike | Iterable[PathLike]


_FILE_NAME = re.compile(r".+\.(?:txt|dic|dict|utf8|csv|tsv|lst)(?:\.gz)?", re.IGNORECASE)


class Entries(list[str]):
    """A word list that has been read, so that none of its entries can stand for a file."""


def names_a_file(entry: str, folder: Path = Path()) -> bool:
    is_path = "/" in entry or os.sep in entry
    return bool(_FILE_NAME.fullmatch(entry)) or (is_path and os.path.isfile(folder / entry))  # noqa: PTH113


def read_word_list(entries: WordList) -> Entries:
    if isinstance(entries, Entries):
        return entries
    if isinstance(entries, str | os.PathLike | Url):
        return Entries(filter(None, map(_trimmed, read_lines(entries))))
    if isinstance(entries, set | frozenset):
        entries = sorted(entries, key=str)  # A recipe must be the same in every process.
    words = Entries()
    for entry in entries:
        if isinstance(entry, os.PathLike | Url) or names_a_file(entry):
            words += read_word_list(entry)
        elif word := _trimmed(entry):
            words.append(word)
    return words


def _trimmed(entry: str) -> str:
    return entry.strip().strip("\ufeff")


def read_lines(path: PathLike, encoding: str | None = None) -> Iterator[str]:
    """The lines that are not blank, whatever the file's encoding, line ends and compression."""
    for file in find_files([path], ReadOptions("txt", encoding)):
        with file.text() as text:
            for frame in text.frames(cut_lines):
                for line, raw in zip(frame.lines.tolist(), frame.raws(), strict=True):
                    try:
                        yield raw.decode()
                    except UnicodeDecodeError:
                        raise InputError(
                            f"Line {line:,} of {file.name} cannot be decoded. Save it as UTF-8."
                        ) from None
