"""Which reader a file needs."""

import os
from collections.abc import Callable, Iterator

from fsspec.utils import compressions

from pipeline.readers import documents, pages
from pipeline.readers.csv import read_csv
from pipeline.readers.framing import Text
from pipeline.readers.json import read_json
from pipeline.readers.json.loading import is_object
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Piece, Report
from pipeline.readers.tagged import conll, sentences, spans, words
from pipeline.readers.text import read_text

TEXT_READERS: dict[str, Callable[[Text, ReadOptions, Report], Iterator[Piece]]] = {
    "txt": read_text,
    "csv": read_csv,
    "tsv": read_csv,
    "json": read_json,
    "jsonl": read_json,
    "html": pages.read_page,
    "sogou": documents.read_documents,
    "wiki": documents.read_documents,
    "conll": conll.read_conll,
    "conllu": conll.read_conll,
    "tagged": words.read_tagged,
    "words": words.read_words,
    "spans": spans.read_spans,
}
COLUMNAR = ("parquet", "arrow")
FORMATS = (*TEXT_READERS, *COLUMNAR)
#: The columns that a format gives unasked.
OWN_COLUMNS = {
    "html": pages.COLUMNS,
    "sogou": documents.COLUMNS,
    "wiki": documents.COLUMNS,
    "words": words.COLUMNS,
    **dict.fromkeys(("conll", "conllu", "tagged", "spans"), sentences.COLUMNS),
}

_NO_SUFFIX = ("txt", "sogou", "wiki", "tagged", "words", "spans")
BY_SUFFIX = {name: name for name in FORMATS if name not in _NO_SUFFIX}
BY_SUFFIX |= {"tab": "tsv", "ndjson": "jsonl", "htm": "html", "xhtml": "html", "pq": "parquet"}
BY_SUFFIX |= dict.fromkeys(("feather", "ipc", "arrows"), "arrow")
BY_SUFFIX |= dict.fromkeys(("bio", "bioes", "bmes", "iob", "iob2"), "conll")

#: Files that lie beside saved pages and data sets, and hold no text of theirs.
MEDIA = frozenset(
    "png jpg jpeg gif webp bmp ico svg tif tiff mp3 mp4 wav avi mov ttf otf woff "
    "woff2 css js exe dll so pyc db ini".split()
)
#: Files that do hold text, which has to be got out of them first.
UNSUPPORTED = {
    **dict.fromkeys(("xls", "xlsx", "ods"), "Save it as CSV."),
    **dict.fromkeys(("doc", "docx", "pdf", "rtf", "epub"), "Save it as text."),
    **dict.fromkeys(("tar", "tgz", "rar", "7z", "zip"), "Unpack it."),
}


def suffixes_of(name: str) -> tuple[str, str | None]:
    """A file's suffix under any compression's own, and that compression."""
    rest, suffix = os.path.splitext(name.lower())  # noqa: PTH122
    if suffix != ".zip" and (compression := compressions.get(suffix[1:])):
        return os.path.splitext(rest)[1][1:], compression  # noqa: PTH122
    return suffix[1:], None


def format_by_content(text: Text, options: ReadOptions) -> str:
    """For a file whose name says `.txt` or nothing."""
    if documents.WIKI_START.match(text.head):
        return "wiki"
    if documents.SOGOU_START.match(text.head):
        return "sogou"
    if options.record:
        return "txt"
    asks_for_fields = bool(options.text or options.extra_fields)
    first_line = text.head.lstrip()[: 1 << 20].partition(b"\n")[0]
    if first_line[:1] == b"{" and (asks_for_fields or suffixes_of(text.name)[0] != "txt"):
        return "jsonl" if is_object(first_line) else "txt"
    # As a spreadsheet saves "Text (Tab delimited)".
    return "tsv" if options.delimiter or (asks_for_fields and b"\t" in first_line) else "txt"
