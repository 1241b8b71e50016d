"""HTML that was left inside a text."""

import html
import html.entities
import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.markup import BLOCK_TAGS, CELL_TAGS, UNSEEN_TAGS
from pipeline.stages.rewriting import Rewriter, patch

_INLINE_TAGS = (
    "a abbr audio b base bdi bdo big body button caption center cite code col colgroup del details "
    "dfn dl em embed fieldset figure font html i img input ins kbd label legend link mark meta "
    "nobr o:p object ol optgroup param picture q rp rt ruby s samp select small source span strike "
    "strong sub summary sup tbody textarea tfoot thead time title tt u ul var video wbr"
).split()
_BECOMES = (
    dict.fromkeys([*_INLINE_TAGS, *UNSEEN_TAGS], "")
    | dict.fromkeys(CELL_TAGS, " ")
    | dict.fromkeys(BLOCK_TAGS, "\n")
)
# Every repeat stops at the next opening of its kind, so that unclosed ones take linear time.
_MARKUP = re.compile(
    rf"""<(?:
        !--(?:[^<-]++|<(?!!--)|-(?!->))*+-->
      | !doctype\b[^<>]*+> | \?xml\b[^<>]*+>
      | ({"|".join(UNSEEN_TAGS)})\b[^<>]*+>(?:[^<]++|<(?!/?\1\b))*+</\1\s*>
      | /?([a-z][a-z0-9:]*+)(?:\s[^<>=]*+=(?:[^<>"]++|"[^"<]*+"|")*+|\s*+/?)>
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_ENTITY = re.compile(r"&(?:[a-zA-Z][a-zA-Z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});")


@dataclass
class RemoveHtml(Rewriter):
    """Removes HTML's own tags, comments, scripts and styles, and decodes entities.

    What only looks like markup stays: `a < b`, `List<String>`, `<unk>`, `?a=1&copy=2`.
    """

    reveals = True

    def rewrite(self, texts: pa.Array) -> pa.Array:
        texts = patch(texts, pc.match_substring(texts, "<"), _without_markup)
        return patch(texts, pc.match_substring(texts, "&"), _without_entities)


def _without_markup(text: str) -> str:
    plain = _MARKUP.sub(lambda tag: _BECOMES.get(tag[2].lower(), tag[0]) if tag[2] else "", text)
    if plain == text:
        return text
    return "\n".join(filter(None, (" ".join(line.split()) for line in plain.split("\n"))))


def _without_entities(text: str) -> str:
    return _ENTITY.sub(_decoded, text)


def _decoded(entity: re.Match[str]) -> str:
    # `unescape` alone would also take the start of an unknown name, as in "&copyright;".
    is_known = entity[0][1] == "#" or entity[0][1:] in html.entities.html5
    return html.unescape(entity[0]) if is_known else entity[0]
