"""Tagged tokens: one on each line, with a blank line after each sentence."""

import re
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import regex

from pipeline.columns import tokens_from_lists
from pipeline.errors import InputError
from pipeline.readers.framing import Frame, Text, cut_paragraphs
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Piece, Problem, Report, make_batch, undecodable

COLUMNS = ("tokens", "tags")

_LINE_BREAK = re.compile(r"\r\n?|\n")
_SPACES = re.compile(" +")
_SPACE_BESIDE_CHINESE = regex.compile(
    r"(?<=[\p{Han}\u3000-\u303f\uff00-\uffef]) | (?=[\p{Han}\u3000-\u303f\uff00-\uffef])"
)
_CONLLU_WORD, _CONLLU_TAG = 1, 3


def read_conll(text: Text, options: ReadOptions, report: Report) -> Iterator[Piece]:
    """The token is the first column and the tag the last; in CoNLL-U, FORM and UPOS."""
    for field in options.extra_fields.values():
        raise InputError(f"{text.name} holds tagged tokens, and no field '{field}'.")
    for frame in text.frames(cut_paragraphs):
        yield Piece(partial(_parse, frame, report["format"] == "conllu"), frame.used)


def _parse(frame: Frame, universal: bool) -> pa.RecordBatch:
    lines: list[int] = []
    sentences, problems = [], {}
    for line, raw in zip(frame.lines.tolist(), frame.raws(), strict=True):
        pairs: list[tuple[str, str] | None] = []
        try:
            for row in _LINE_BREAK.split(raw.decode()):
                pairs.append(_token_and_tag(row, universal))
        except UnicodeDecodeError:
            problems[len(lines)] = undecodable(raw)
        except IndexError:
            line += len(pairs)
            problems[len(lines)] = Problem("missing_tag", f"line {line} lacks a token or tag", raw)
        if any(pairs) or len(lines) in problems:
            lines.append(line)
            sentences.append(list(filter(None, pairs)))
    tokens = [[token for token, _ in pairs] for pairs in sentences]
    columns = {
        "text": pa.array([joined(words) for words in tokens], pa.string()),
        "tokens": tokens_from_lists(tokens),
        "tags": tokens_from_lists([[tag for _, tag in pairs] for pairs in sentences]),
    }
    return make_batch(lines, columns, problems)


def _token_and_tag(row: str, universal: bool) -> tuple[str, str] | None:
    """None for a line that stands for no token. A space of any kind can be a token."""
    row = row.rstrip(" \t")
    cells = row.split("\t") if "\t" in row else _SPACES.split(row)
    if universal:
        is_word = not row.startswith("#") and not re.fullmatch(r"\d+[-.]\d+", cells[0])
        return (cells[_CONLLU_WORD], cells[_CONLLU_TAG]) if is_word else None
    if cells[0] == "-DOCSTART-":
        return None
    if not cells[0] and len(cells) > 2:  # An indented line.
        cells = cells[1:]
    return cells[0] or " ", cells[1:][-1].strip()


def joined(tokens: list[str]) -> str:
    """Tokens as running text: with spaces between them, except beside Chinese."""
    text = " ".join(tokens)
    return text if text.isascii() else _SPACE_BESIDE_CHINESE.sub("", text)
