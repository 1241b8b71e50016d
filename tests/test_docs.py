"""The examples in the manual run, and its links lead somewhere."""

import re
import shutil
from pathlib import Path

import pyarrow as pa
import pytest

import pipeline
import trainers
from pipeline import Recipe
from pipeline.stages.catalogue import STAGES

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
RUNNABLE = ("stages", "segmenting", "features", "corpora", "switching")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize(
    "page",
    ["README.md", *(f"docs/{name}.md" for name in RUNNABLE)],
)
def test_python_examples_run_on_the_samples(page, samples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(samples, "samples")
    Recipe.load("samples/recipe.toml").stream().write("build/corpus")
    assert blocks(page, "python")
    for block in blocks(page, "python"):
        exec(block, {})


def test_token_lists_become_a_corpus_as_the_page_says(tmp_path):
    page = (ROOT / "docs/switching.md").read_text("utf-8")
    (snippet,) = re.findall(r"`(from_records\(.*?)`", page)
    sentences = [["Blue Fox", "咖啡"], ["好"]]
    corpus = eval(snippet, vars(pipeline) | {"sentences": sentences, "folder": tmp_path})
    assert list(corpus.token_lists()) == sentences


def test_the_example_recipe_builds(save, samples, tmp_path):
    page = (samples / "news_zh.txt").read_text("gb18030").replace("\n", "<br>")
    save("crawl/a.jsonl.zst", pa.compress(b"\n", "zstd", asbytes=True))
    save("taiwan/a.txt", page)
    save("reviews.csv", "title,body\nGood,It works\n")
    for name in ("test.csv", "words.txt", "more-stop-words.txt"):
        save(name, "text\n青禾市\n")
    (recipe,) = blocks("docs/recipes.md", "toml")
    corpus = Recipe.load(save("web.toml", recipe)).stream().write(tmp_path / "corpus")
    assert (len(corpus), corpus.counts.dropped) == (1, {"too_short": 1})


def test_every_stage_is_described():
    text = (ROOT / "docs/stages.md").read_text("utf-8")
    assert [kind for kind in STAGES.values() if f"`{kind.__name__}(" not in text] == []


@pytest.mark.parametrize("package", [pipeline, trainers], ids=lambda package: package.__name__)
def test_every_public_name_is_in_the_reference(package):
    names = re.findall(r"`(?:trainers\.)?(\w+)[`(]", (ROOT / "docs/library.md").read_text("utf-8"))
    assert set(package.__all__) - set(names) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
