"""Which fields of a table or an object hold the text, the label and the rest."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import regex

from pipeline.errors import InputError
from pipeline.readers.options import ReadOptions

#: Each field's name, and some of its values.
Samples = Mapping[str, Sequence[Any]]

TEXT_NAMES = frozenset(
    "text content body review comment sentence title description message question "
    "answer 文本 内容 正文 评论 标题 句子".split()
)
OTHER_NAMES = frozenset(
    "id index label labels class category cat sentiment tag tags keywords url link date time "
    "author user rating score 编号 序号 标签 类别 分类 关键词 链接 日期 时间 作者 评分".split()
)
_PROSE = regex.compile(r"\p{Han}|\p{L}\P{L}*\s\P{L}*\p{L}")
_LETTER = regex.compile(r"\p{L}")
_MOST_LISTED = 30


class Fields(NamedTuple):
    text: list[str]
    #: The field for each other column.
    extra: dict[str, str]

    def report(self) -> dict[str, Any]:
        return {"fields": {"text": self.text, **self.extra}}


def folded(name: str) -> str:
    return name.strip().strip("\ufeff").casefold()


def choose_fields(samples: Samples, options: ReadOptions, source: str) -> Fields:
    text = [_find(name, samples, source) for name in options.text]
    extra = {column: _find(name, samples, source) for column, name in options.extra_fields.items()}
    return Fields(text or [_text_field(samples, set(extra.values()), source)], extra)


def _find(wanted: str, samples: Samples, source: str) -> str:
    names = list(samples)
    if wanted in samples:
        return wanted
    if matches := [name for name in names if folded(name) == folded(wanted)]:
        return matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"{source} has no field '{wanted}'. {_listing(samples)}")


def _text_field(samples: Samples, taken: set[str], source: str) -> str:
    """The field named text, or else the only one that can be."""
    if any(folded(name) == "text" for name in samples):
        return _find("text", samples, source)
    values = {
        name: [value for value in sample if isinstance(value, str) and value.strip()]
        for name, sample in samples.items()
        if name not in taken
    }
    named = {name for name in values if _leaf(name) in TEXT_NAMES}
    plausible = [name for name in values if _leaf(name) not in OTHER_NAMES]
    # A text field may well be empty in the sample, and full after it.
    lettered = [
        n for n in plausible if _mostly(_LETTER, values[n]) or (n in named and not values[n])
    ]
    candidates = lettered or plausible
    for test in (lambda n: _mostly(_PROSE, values[n]), lambda n: not _are_classes(values[n])):
        candidates = [name for name in candidates if name in named or test(name)] or candidates
    if len(candidates) == 1 and len(samples[candidates[0]]) == 1:
        # One value may be a document's own title, beside a list of its records.
        candidates += [name for name in lettered if len(values[name]) > 1]
    if len(candidates) == 1:
        return candidates[0]
    likeliest = max(candidates, key=lambda name: sum(map(len, values[name])), default=None)
    example = f", as in --text {shlex.quote(likeliest)}" if likeliest else " with --text"
    raise InputError(
        f"Cannot tell which field of {source} holds the text. {_listing(samples)} Name it{example}."
    )


def _leaf(name: str) -> str:
    return folded(name.rpartition(".")[2])


def _mostly(pattern: regex.Pattern[str], values: list[str]) -> bool:
    some = values[:100]
    return 2 * sum(bool(pattern.search(value, endpos=200)) for value in some) > len(some)


def _are_classes(values: list[str]) -> bool:
    return 2 * len(set(values)) <= len(values) and max(map(len, values), default=0) < 30


def _listing(samples: Samples) -> str:
    names = list(samples)
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    listing = f"Its fields are: {', '.join(names[:_MOST_LISTED]) or 'none'}{more}."
    if names and all(name.isdecimal() for name in names):
        listing += " (It has no header; if it does, pass --header.)"
    return listing


def assemble(values: Mapping[str, pa.Array], fields: Fields) -> dict[str, pa.Array]:
    """The columns of a piece, from each field's values as strings or their bytes."""
    columns = {"text": values[fields.text[0]]}
    for name in fields.text[1:]:
        columns["text"] = _joined(columns["text"], values[name])
    return columns | {column: values[name] for column, name in fields.extra.items()}


def _joined(first: pa.Array, second: pa.Array) -> pa.Array:
    """With a line break between them, unless one is empty or missing."""
    present = [pc.if_else(pc.equal(pc.binary_length(a), 0), None, a) for a in (first, second)]
    both = pc.binary_join_element_wise(*present, pa.scalar("\n", first.type))
    return pc.coalesce(both, *present, first, second)
