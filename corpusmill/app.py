"""The commands, and what a user sees when one fails."""

import io
import logging
import sys
import warnings
from typing import Any, NoReturn

from typer import Typer

from corpusmill.commands import (
    build,
    evaluate,
    generator,
    predict,
    stored,
    supervised,
    tools,
    translator,
    vectors,
)
from corpusmill.commands.training import speak_once

_STYLE: dict[str, Any] = {
    "no_args_is_help": True,
    "rich_markup_mode": None,
    "pretty_exceptions_enable": False,
}

app = Typer(
    help="Raw Chinese and English text in; clean Arrow shards and trained models out.",
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    **_STYLE,
)
train = Typer(help="Train a model on a corpus.", **_STYLE)

app.command()(build.build)
app.command()(build.preview)
app.command()(stored.inspect)
app.command()(stored.export)
app.command()(tools.features)
app.command()(tools.keywords)
app.command()(tools.lookup)
app.add_typer(train, name="train")
train.callback()(speak_once)
train.command("word2vec")(vectors.train_word2vec)
train.command("glove")(vectors.train_glove)
train.command("generator")(generator.train_generator)
train.command("classifier")(supervised.train_classifier)
train.command("tagger")(supervised.train_tagger)
train.command("segmenter")(supervised.train_segmenter)
train.command("translator")(translator.train_translator)
app.command()(evaluate.evaluate)
app.command()(predict.predict)
app.command()(vectors.similar)
app.command()(vectors.analogy)
app.command()(vectors.similarity)
app.command()(vectors.plot)
app.command("import")(vectors.import_vectors)
app.command()(generator.generate)
app.command("next")(generator.next_words)
app.command()(generator.score)
app.command()(translator.attention)


def main() -> None:
    _set_up_output()
    try:
        app(prog_name="corpusmill")
    except OSError as error:
        _fail(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
    except Exception as error:
        from pipeline import CorpusmillError

        if not isinstance(error, CorpusmillError):
            raise
        _fail(str(error))


def _fail(message: str) -> NoReturn:
    sys.exit(f"Error: {message}")


def _set_up_output() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows would give a pipe its code page.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    for package in ("pipeline", "trainers"):
        logger = logging.getLogger(package)
        logger.setLevel(logging.INFO)
        logger.handlers = [_Notes()]


class _Notes(logging.Handler):
    """Prints above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(record.getMessage(), sys.stderr)
