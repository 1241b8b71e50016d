"""`inspect` and `export`."""

import sys
from typing import Annotated

from typer import Argument, Option

from corpusmill.options import AsJson, CorpusFolder
from corpusmill.output import show_corpus, shown


def inspect(
    folder: CorpusFolder,
    verify: Annotated[bool, Option("--verify", help="Check every file's checksum.")] = False,
    html: Annotated[str | None, Option(metavar="FILE", help="Also write a report page.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what a corpus read, kept and dropped."""
    from pipeline import Corpus

    corpus = Corpus(folder)
    if verify:
        corpus.verify()
        print("Every file matches its checksum.", file=sys.stderr)
    if html:
        corpus.report(html)
        print(f"Wrote {shown(html)}.", file=sys.stderr)
    show_corpus(corpus.summary(), as_json, stages=True)


def export(
    folder: Annotated[str, Argument(metavar="DIR|MODEL", help="A corpus, or word vectors.")],
    format: Annotated[
        str,
        Option(
            help="jsonl, txt or parquet; for vectors, word2vec-text or word2vec-binary. "
            "[default: the suffix of FILE, or jsonl]",
            show_default=False,
        ),
    ] = "",
    out: Annotated[str | None, Option(metavar="FILE", help="[default: standard output]")] = None,
    dropped: Annotated[bool, Option("--dropped", help="The drop log, not the records.")] = False,
    column: Annotated[str, Option(help="For txt: text, tokens, terms or another.")] = "text",
) -> None:
    """Write a corpus, its drop log or word vectors in a format that other tools read."""
    from pipeline import CommitPoint, Corpus, SettingError, locate

    if out is None and format.startswith(("parquet", "word2vec")):
        raise SettingError(f"The {format} format needs a file. Pass --out FILE.")
    if not format.startswith("word2vec"):
        if CommitPoint(locate(folder), "model.json").path.is_file():
            raise SettingError("A model exports with --format word2vec-text or word2vec-binary.")
        return Corpus(folder).export(
            out or sys.stdout.buffer, format, dropped=dropped, column=column
        )
    import trainers

    model = trainers.load(folder)
    if not hasattr(model, "export"):
        raise SettingError(f"{shown(folder)} holds no word vectors, so it has no {format} form.")
    model.export(out, format)
