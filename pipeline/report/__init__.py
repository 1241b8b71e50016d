"""One self-contained HTML page about a corpus."""

from importlib.resources import files
from typing import TYPE_CHECKING

from pipeline.report import examples, figures

if TYPE_CHECKING:
    from pipeline.store.corpus import Corpus


def render_report(corpus: "Corpus") -> str:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"number": "{:,.0f}".format, "percent": "{:.1%}".format}
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    has_words, has_labels = "tokens" in corpus.columns, "label" in corpus.columns
    return template.render(
        name=corpus.path.name,
        summary=corpus.summary(),
        funnel=figures.funnel(corpus.counts),
        lengths=figures.lengths(corpus),
        words=figures.words(corpus) if has_words else None,
        classes=figures.classes(corpus) if has_labels else None,
        conflicts=examples.conflicts(corpus) if has_labels else None,
        drops=examples.drops(corpus),
    )
