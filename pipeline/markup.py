"""The text that a reader of an HTML page would see."""

import re
from typing import Any

UNSEEN_TAGS = ["script", "style", "noscript", "template", "svg", "iframe", "head"]
BLOCK_TAGS = (
    "address article aside blockquote br dd div dt figcaption footer form h1 h2 h3 h4 h5 h6 "
    "header hr li main nav option p pre section table tr"
).split()
CELL_TAGS = ["td", "th"]
# It marks where blocks end, as the source's own line breaks mean nothing.
_BREAK = "\u2029"
_SPACES = re.compile(r"[ \t\r\n\f]+")


def parse_html(markup: str) -> Any:
    from selectolax.lexbor import LexborHTMLParser

    return LexborHTMLParser(markup)


def visible_text(page: Any) -> str:
    """A line for each block of a parsed page, which is used up."""
    page.strip_tags(UNSEEN_TAGS, recursive=True)
    for node in page.css("pre"):
        node.inner_html = node.inner_html.replace("\n", "<br>")
    for node in page.css(",".join(BLOCK_TAGS)):
        node.insert_before(_BREAK)
        node.insert_after(_BREAK)
    for node in page.css(",".join(CELL_TAGS)):
        node.insert_after(" ")
    text = page.body.text() if page.body else ""
    blocks = _SPACES.sub(" ", text).split(_BREAK)
    return "\n".join(filter(None, map(str.strip, blocks)))
