"""Tagged tokens: one on each line, with a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.errors import InputError
from pipeline.readers.framing import Text, cut_paragraphs
from pipeline.readers.options import FieldName, ReadOptions
from pipeline.readers.source import Piece, Report
from pipeline.readers.tagged.sentences import (
    Sentence,
    Unreadable,
    other_fields,
    read_sentences,
    refuse_fields,
    sample,
)

_CONLLU = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_LINE_BREAK = re.compile(r"\r\n?|\n")
_SPACES = re.compile(" +")
_COMMENT = re.compile(r"#\s*(?:[\w.]+(?: \w+)? = |new(?:doc|par)\b)|-DOCSTART-")
# A range of words that follow one by one, or an empty node.
_NO_WORD = re.compile(r"\s*\d+[-.]\d+")
# How a spreadsheet saves a cell that holds a quotation mark or a comma.
_QUOTED = re.compile(r'"(?=.*[",].)((?:[^"]|"")+)"')


def read_conll(text: Text, options: ReadOptions, report: Report) -> Iterator[Piece]:
    """The token is the first column past any index, and the tag the last.

    CoNLL-U gives FORM and UPOS. The options `text` and `label` choose others.
    """
    refuse_fields(text, [*options.text[1:], *other_fields(options)])
    lines = _LINE_BREAK.split("\n".join(sample(text, cut_paragraphs)))[:1000]
    rows = [_cells(line) for line in lines if line.strip() and not _COMMENT.match(line)]
    if not rows:
        rows = [["1", *_CONLLU[1:]]] if report["format"] == "conllu" else [["token", "tag"]]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        raise InputError(
            f"{text.name} has no column of tags. Columns are parted by tabs or spaces."
        )
    ((width, _),) = widths.most_common(1)
    numbered = sum(cells[0][:1].isdecimal() for cells in rows)
    if width == len(_CONLLU) and 2 * numbered > len(rows):
        report["format"] = "conllu"
    universal = report["format"] == "conllu"
    is_indexed = width > 2 and sum(cells[0].isdecimal() for cells in rows) > 0.9 * len(rows)
    token, tag = ("form", "upos") if universal else (1 + is_indexed, width)
    token_at = _position(next(iter(options.text), token), width, universal, text.name)
    tag_at = _position(options.label or tag, width, universal, text.name)
    report["fields"] = {"tokens": token_at + 1, "tags": tag_at + 1}
    layout = _Layout(universal, width, token_at, tag_at)
    return read_sentences(text, cut_paragraphs, layout.parse, report, as_is=options.as_is)


@dataclass(frozen=True)
class _Layout:
    universal: bool
    width: int
    token_at: int
    tag_at: int

    def parse(self, record: str) -> Sentence:
        tokens, tags, rows = [], [], []
        for row, line in enumerate(_LINE_BREAK.split(record)):
            if (self.universal and line.startswith("#")) or _COMMENT.match(line):
                continue
            cells = _cells(line)
            if self.universal and not cells[0].strip().isdecimal():
                if _NO_WORD.fullmatch(cells[0]):
                    continue
                raise Unreadable("missing_tag", "it does not start with a word's number", row)
            if len(cells) != self.width:
                cells = self._mended(cells, row)
            if not (tag := cells[self.tag_at].strip()):
                raise Unreadable("missing_tag", "its tag is empty", row)
            token = cells[self.token_at]
            if token[:1] == '"' and "\t" in line and (quoted := _QUOTED.fullmatch(token)):
                token = quoted[1].replace('""', '"')
            tokens.append(token.strip(" ") or " ")  # A space of any kind can be a token.
            tags.append(tag)
            rows.append(row)
        return Sentence(tokens, tags, rows)

    def _mended(self, cells: list[str], row: int) -> list[str]:
        if len(cells) == self.width + 1 and not cells[0]:  # An indented line.
            return cells[1:]
        if self.universal and len(cells) > max(self.token_at, self.tag_at):
            return cells
        reason = "missing_tag" if len(cells) < self.width else "extra_columns"
        raise Unreadable(reason, f"it has {len(cells)} of the file's {self.width} columns", row)


def _cells(line: str) -> list[str]:
    line = line.rstrip(" \t")
    if "\t" in line:
        return line.split("\t")
    return _SPACES.split(line) if "  " in line else line.split(" ")


def _position(field: FieldName, width: int, universal: bool, source: str) -> int:
    name = str(field).casefold()
    number = _CONLLU.index(name) + 1 if universal and name in _CONLLU else name
    if str(number) not in map(str, range(1, width + 1)):
        names = f", or one of {', '.join(_CONLLU[:width])}" * universal
        raise InputError(f"{source} has no column '{field}'. Give 1 to {width}{names}.")
    return int(number) - 1
