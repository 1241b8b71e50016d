"""The same lines in every format: reading alone, and a whole build."""

import csv
import gzip
import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.inputs import mostly_distinct, write_lines
from benchmarks.timing import best_seconds, print_table
from pipeline import Recipe, read

SIZE = 100_000_000
_LINES_IN_A_DOCUMENT = 10


def run(data: Path, work: Path, full: bool) -> None:
    lines = list(mostly_distinct(data, "Chinese", SIZE))
    rows, plain = [], 0.0
    for name, path, options in files(lines, work):
        reading, building = _timed(path, options, work / "corpus")
        plain = plain or building
        rates = (f"{SIZE / seconds / 1e6:,.0f}" for seconds in (reading, building))
        rows.append([name, *rates, f"{plain / building:.2f}"])
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    print_table(["Format", "Reading, MB/s", "Build, MB/s", "To plain text"], rows)


def _timed(path: Path, options: dict[str, Any], out: Path) -> tuple[float, float]:
    def build() -> None:
        shutil.rmtree(out, ignore_errors=True)
        Recipe().stream(path, **options).write(out)

    reading = best_seconds(lambda: sum(map(len, read(path, **options).batches())), 2)
    return reading, best_seconds(build, 2)


def files(lines: list[str], work: Path) -> Iterator[tuple[str, Path, dict[str, Any]]]:
    """Each format's name, a file in it, and the options to read that with."""
    records = [{"id": n, "label": f"class {n % 7}", "text": text} for n, text in enumerate(lines)]
    label = {"label": "label"}
    groups = [
        lines[i : i + _LINES_IN_A_DOCUMENT] for i in range(0, len(lines), _LINES_IN_A_DOCUMENT)
    ]

    def dumps(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)

    def written(name: str, write: Callable[[Path], Any]) -> Path:
        write(work / name)
        return work / name

    for encoding in ("utf-8", "gb18030", "utf-16"):
        yield f"txt in {encoding}", write_lines(work / "a.txt", lines, encoding), {}
    packed = gzip.compress("\n".join(lines).encode(), 1)
    yield "txt.gz", written("a.txt.gz", lambda path: path.write_bytes(packed)), {}
    for name, delimiter in (("csv", ","), ("tsv", "\t")):
        with (path := work / f"a.{name}").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(records[0]), delimiter=delimiter)
            writer.writeheader()
            writer.writerows(records)
        yield name, path, label
    yield "JSON Lines", write_lines(work / "a.jsonl", map(dumps, records)), label
    yield "JSON Lines, escaped", write_lines(work / "a.jsonl", map(json.dumps, records)), label
    yield "JSON array", write_lines(work / "a.json", [dumps(records)]), label
    nested = {"data": [{"title": "t", "parts": [{"text": t} for t in group]} for group in groups]}
    paths = {"text": "data.parts.text", "label": "data.title"}
    yield "Nested JSON", write_lines(work / "a.json", [dumps(nested)]), paths
    table = pa.Table.from_pylist(records)
    yield "Parquet", written("a.parquet", lambda path: pq.write_table(table, path)), label
    with pa.ipc.new_stream(str(path := work / "a.arrow"), table.schema) as stream:
        stream.write_table(table, 10_000)
    yield "Arrow", path, label
    sogou = "<doc>\n<url>u</url>\n<contenttitle>t</contenttitle>\n<content>{}</content>\n</doc>"
    yield "Sogou", write_lines(work / "a.dat", (sogou.format("".join(g)) for g in groups)), {}
    wiki = '<doc id="1" url="u" title="t">\n{}\n</doc>'
    yield (
        "WikiExtractor",
        write_lines(work / "wiki", (wiki.format("\n".join(g)) for g in groups)),
        {},
    )
    (folder := work / "pages").mkdir()
    for start in range(0, len(lines), 100):
        page = [f"<p class='text'>{line}</p>" for line in lines[start : start + 100]]
        write_lines(folder / f"{start}.html", page)
    yield "HTML pages", folder, {}
