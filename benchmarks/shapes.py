"""The default recipe on inputs of many shapes and two sizes, through each interface."""

import random
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks import peer_script
from benchmarks.corpus import STOP_WORDS, run_script
from benchmarks.inputs import SOURCES, mostly_distinct, texts, write_lines
from benchmarks.timing import best_seconds, print_table, run_build
from pipeline import Dedupe, Normalize, RemoveStopwords, Segment, Stream, from_records, read

SIZES = (500_000, 50_000_000)
TINY_FILES = "Tiny files"
_REPEATS = 2


def run(data: Path, work: Path, full: bool) -> None:
    shapes: dict[str, tuple[str, Callable[[Path], Iterable[str]]]] = {
        "Chinese news": ("Chinese", lambda data: texts(data, "Chinese")),
        "English Wikipedia": ("English", lambda data: texts(data, "English")[1:]),
        "Mixed Markdown": ("Chinese", _markdown),
        "Lines of 6 characters": ("Chinese", _short_lines),
        "Records of 500 kB": ("Chinese", _long_lines),
        TINY_FILES: ("Chinese", lambda data: mostly_distinct(data, "Chinese", 10**9)),
    }
    rows = []
    for shape, (language, make) in shapes.items():
        for number, size in enumerate(SIZES):
            if shape == TINY_FILES:
                lines = list(islice(make(data), (100, 10_000)[number]))
                source = _write_files(work / f"files{number}", lines)
                amount = f"{len(lines):,} files"
            else:
                lines = list(_up_to(size, make(data)))
                source = write_lines(work / "input.txt", lines)
                amount = f"{source.stat().st_size / 1e6:.2g} MB"
            rows.append([shape, amount, *_compare(language, source, lines, work)])
    print_table(["Input", "Size", "build", "Iterating read", "Iterating from_records"], rows)


def _compare(language: str, source: Path, lines: list[str], work: Path) -> list[str]:
    script = min(run_script(language, source, work) for _ in range(_REPEATS))
    pairs = [
        (run_build(work / "corpus", source, repeats=_REPEATS).seconds, script),
        (
            _seconds(lambda: _recipe(read(source))),
            _seconds(lambda: _plain_loop(language, peer_script.lines_of(source))),
        ),
        (
            _seconds(lambda: _recipe(from_records(lines))),
            _seconds(lambda: _plain_loop(language, lines)),
        ),
    ]
    return [f"{ours:.2f} s, {peer / ours:.1f}x" for ours, peer in pairs]


def _recipe(stream: Stream) -> Stream:
    return stream | Normalize() | Dedupe() | Segment() | RemoveStopwords()


def _plain_loop(language: str, lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    """What a user would write for the same records."""
    seen, stop, cut = set(), set(STOP_WORDS), peer_script.cutter(language)
    for line in lines:
        if (text := unicodedata.normalize("NFC", line).strip()) and text not in seen:
            seen.add(text)
            tokens = cut(text)
            yield {"text": text, "tokens": tokens, "terms": [t for t in tokens if t not in stop]}


def _seconds(records: Callable[[], Iterable[dict[str, Any]]]) -> float:
    return best_seconds(lambda: sum(len(record["terms"]) for record in records()), _REPEATS)


def _up_to(size: int, lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        yield line
        if (size := size - len(line.encode()) - 1) <= 0:
            return


def _write_files(folder: Path, lines: list[str]) -> Path:
    folder.mkdir()
    for number, line in enumerate(lines):
        write_lines(folder / f"{number:05}.txt", [line])
    return folder


def _short_lines(data: Path) -> Iterator[str]:
    for line in mostly_distinct(data, "Chinese", 10**9):
        yield from (line[at : at + 6] for at in range(0, len(line), 6))


def _long_lines(data: Path) -> Iterator[str]:
    lines = mostly_distinct(data, "Chinese", 10**9)
    while True:
        yield "".join(_up_to(500_000, lines))


def _markdown(data: Path) -> Iterator[str]:
    """Headings, lists, links, tables and code, around real sentences of both languages."""
    draw = random.Random(0)
    pairs = zip(*(mostly_distinct(data, name, 10**9) for name in SOURCES), strict=True)
    for chinese, english in pairs:
        a, b, c = draw.choices(english.split(), k=3)
        yield from (f"## {chinese[:12]} ({a})", "", f"{chinese} **{b}** `{c}()` 🎉", "")
        yield from (f"- [{a} {b}](https://example.org/{c}?id={draw.randrange(10**6)})", english)
        yield from (f"| {a} | {draw.random():.3f} | {chinese[-8:]} |", "| --- | --- | --- |", "")
        yield from ("```python", f"    {a} = {b}({draw.randrange(1000)})  # {chinese[5:15]}", "```")
