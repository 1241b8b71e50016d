"""What the readers of given tokens share: checking the tags, and making the columns."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import regex

from pipeline.columns import tokens_from_lists
from pipeline.errors import InputError
from pipeline.readers.framing import Cutter, Frame, Text
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Piece, Problem, Report, make_batch, undecodable
from pipeline.tagging import OUTSIDE, TagScheme

COLUMNS = ("tokens", "tags")

_CHINESE = r"[\p{Han}\u25cb\u3000-\u303f\uff00-\uffef]"
_HAS_CHINESE = regex.compile(_CHINESE)
_SPACE_BESIDE_CHINESE = regex.compile(rf" (?:(?={_CHINESE})|(?<={_CHINESE} ))")
_SAMPLE_SENTENCES = 2000
_ENOUGH_FOR_IOB1 = 20


class Sentence(NamedTuple):
    tokens: list[str]
    tags: list[str]
    #: For each token, its line counted from the record's first. Empty if all are on that one.
    rows: Sequence[int] = ()
    #: None stands for the tokens, joined.
    text: str | None = None


class Unreadable(Exception):
    """A record that is logged and left out. `row` counts from its first line."""

    def __init__(self, reason: str, detail: str, row: int = 0) -> None:
        self.reason, self.detail, self.row = reason, detail, row


Parser = Callable[[str], Sentence]


class _Tagging(NamedTuple):
    scheme: TagScheme | None
    #: Whether entities begin with I, as in the original CoNLL-2003. They are read as BIO.
    is_iob1: bool = False
    is_checked: bool = True


def sample(text: Text, cut: Cutter) -> list[str]:
    """The first records of a file."""
    raws = cut(text.head, text.head_is_all, 1).raws()[:_SAMPLE_SENTENCES] or [text.head]
    return [raw.decode(errors="replace") for raw in raws]


def refuse_fields(text: Text, fields: Iterable[str]) -> None:
    for field in fields:
        raise InputError(f"{text.name} holds tokens, and no field '{field}'.")


def other_fields(options: ReadOptions) -> list[str]:
    """Those asked for beside the one that holds the tags."""
    return [field for column, field in options.extra_fields.items() if column != "label"]


def read_sentences(
    text: Text,
    cut: Cutter,
    parse: Parser,
    report: Report,
    tagged: bool = True,
    scheme: TagScheme | None = None,
    as_is: bool | None = None,
) -> Iterator[Piece]:
    """Unless `scheme` is given, the first records show whether the tags follow one."""
    tagging = _Tagging(scheme) if tagged else None
    if tagged and scheme is None:
        tagging = _recognise(sample(text, cut), parse)._replace(is_checked=not as_is)
    if tagging and tagging.scheme:
        report["tags"] = "IOB1, read as BIO" if tagging.is_iob1 else tagging.scheme.name
    for frame in text.frames(cut):
        yield Piece(partial(_parse, frame, parse, tagging), frame.used)


def joined(tokens: Sequence[str]) -> str:
    """Tokens as running text: with spaces between them, except beside Chinese."""
    text = " ".join(tokens)
    if text.isascii() or not _HAS_CHINESE.search(text):
        return text
    if len(text) == 2 * len(tokens) - 1:  # Tagged by character, digits and letters included.
        return "".join(tokens)
    return _SPACE_BESIDE_CHINESE.sub("", text)


def _recognise(records: list[str], parse: Parser) -> _Tagging:
    sentences = []
    for record in records:
        try:
            sentences.append(parse(record).tags)
        except Unreadable:
            continue
    scheme = TagScheme.recognise(Counter(tag for tags in sentences for tag in tags))
    if scheme is None or scheme.name != "BIO":
        return _Tagging(scheme)
    # In IOB1 a B only parts two neighbouring entities.
    starts = Counter(
        tags[start][0]
        for tags in sentences
        for start, _, _ in scheme.entities(tags)
        if not start or tags[start - 1] == OUTSIDE
    )
    return _Tagging(scheme, starts["I"] >= _ENOUGH_FOR_IOB1 and not starts["B"])


def _parse(frame: Frame, parse: Parser, tagging: _Tagging | None) -> pa.RecordBatch:
    lines: list[int] = []
    sentences, problems = [], {}
    for line, raw in zip(frame.lines.tolist(), frame.raws(), strict=True):
        sentence = Sentence([], [])
        try:
            sentence = _checked(parse(raw.decode()), tagging)
            if not sentence.tokens and sentence.text is None:
                continue  # Only comments, or the mark of a new document.
        except UnicodeDecodeError:
            problems[len(lines)] = undecodable(raw)
        except Unreadable as fault:
            line += fault.row
            problems[len(lines)] = Problem(fault.reason, fault.detail, raw)
        lines.append(line)
        sentences.append(sentence)
    texts = [joined(s.tokens) if s.text is None else s.text for s in sentences]
    columns = {
        "text": pa.array(texts, pa.string()),
        "tokens": tokens_from_lists([sentence.tokens for sentence in sentences]),
    }
    if tagging:
        columns["tags"] = tokens_from_lists([sentence.tags for sentence in sentences])
    return make_batch(lines, columns, problems)


def _checked(sentence: Sentence, tagging: _Tagging | None) -> Sentence:
    if tagging is None or (scheme := tagging.scheme) is None:
        return sentence
    tags = sentence.tags
    if tagging.is_iob1:
        pairs = zip(tags, scheme.tags(scheme.entities(tags), len(tags)), strict=True)
        tags = [new if old.startswith("I") else old for old, new in pairs]
    if tagging.is_checked and (fault := scheme.fault(tags)):
        at, detail = fault
        raise Unreadable("invalid_tags", detail, sentence.rows[at] if sentence.rows else 0)
    return sentence._replace(tags=tags)
