"""A sentence on each line, with spaces between its words: bare, or as `word/tag`."""

import re
from collections.abc import Iterator

from pipeline.readers.framing import Text, cut_lines
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Piece, Report
from pipeline.readers.tagged.sentences import (
    Sentence,
    Unreadable,
    read_sentences,
    refuse_fields,
    sample,
)

COLUMNS = ("tokens",)

# People's Daily numbers its paragraphs, and brackets names of several words: [中央/n 电视台/n]nt
_PARAGRAPH_NUMBER = re.compile(r"\s*\d{8}-\d\d-\d{3}-\d{3}/m\s")
_AFTER_NAME = re.compile(r"(?<=\w)\]/?[A-Za-z]*$")
_TAGGED = re.compile(r".+/[A-Za-z]\S*")


def read_tagged(text: Text, options: ReadOptions, report: Report) -> Iterator[Piece]:
    refuse_fields(text, [*options.text, *options.extra_fields.values()])
    return read_sentences(text, cut_lines, _tagged_words, report, as_is=options.as_is)


def read_words(text: Text, options: ReadOptions, report: Report) -> Iterator[Piece]:
    """If the words turn out to have tags, those are left out."""
    refuse_fields(text, [*options.text, *options.extra_fields.values()])
    words = " ".join(sample(text, cut_lines)[:100]).split()
    has_tags = 2 * sum(bool(_TAGGED.fullmatch(word)) for word in words) > len(words)
    parse = _tagged_words if has_tags else _bare_words
    return read_sentences(text, cut_lines, parse, report, tagged=False)


def _bare_words(line: str) -> Sentence:
    return Sentence(line.split(), [])


def _tagged_words(line: str) -> Sentence:
    if number := _PARAGRAPH_NUMBER.match(line):
        line = line[number.end() :]
    items = line.split()
    if "]" in line:
        items = _without_brackets(items)
    words, tags = [], []
    for item in items:
        word, _, tag = item.rpartition("/")
        if not (word and tag):
            raise Unreadable("missing_tag", f"{item[:40]!r} is not word/tag")
        words.append(word)
        tags.append(tag)
    return Sentence(words, tags)


def _without_brackets(items: list[str]) -> list[str]:
    opened = None
    for at, item in enumerate(items):
        if item.startswith("[") and not item.startswith("[/"):
            opened = at
        if opened is not None and (bracket := _AFTER_NAME.search(item, item.find("/"))):
            items[at] = item[: bracket.start()]
            items[opened], opened = items[opened][1:], None
    return items
