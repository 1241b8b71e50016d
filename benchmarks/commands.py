"""Whole commands: how soon they answer, and their pace on a large corpus."""

import os
from pathlib import Path
from unittest.mock import patch

from benchmarks.inputs import SOURCES
from benchmarks.timing import print_table, run_build, run_python

SAMPLE = Path(__file__).parent.parent / "samples" / "reviews_zh.csv"
_OPEN_SHARDS = """
import glob, json, sys, pyarrow as pa, pyarrow.parquet as pq
paths = sorted(glob.glob(sys.argv[1] + "/shards/*"))
batches = [batch for path in paths for batch in pa.ipc.open_stream(path)]
"""
#: What a user would write with pyarrow, in place of `export`.
_BASELINES = {
    "jsonl": """
with open(sys.argv[2], "w", encoding="utf-8") as out:
    for batch in batches:
        out.writelines(json.dumps(row, ensure_ascii=False) + "\\n" for row in batch.to_pylist())
""",
    "txt": """
with open(sys.argv[2], "w", encoding="utf-8") as out:
    out.writelines(text + "\\n" for b in batches for text in b["text"].to_pylist())
""",
    "parquet": "pq.write_table(pa.Table.from_batches(batches), sys.argv[2], compression='zstd')",
}


def run(data: Path, work: Path, full: bool) -> None:
    empty_caches = {"NUMBA_CACHE_DIR": str(work / "kernels"), "XDG_CACHE_HOME": str(work / "cache")}
    with patch.dict(os.environ, empty_caches):
        first = run_build(work / "first", SAMPLE, "--text", "review", repeats=1).seconds
    print_table(["--help", "The first build"], [[f"{_seconds('--help'):.2f} s", f"{first:.1f} s"]])

    times: dict[str, list[str]] = {}
    for inputs in ([SAMPLE, "--text", "review"], [data / SOURCES["Chinese"]]):
        corpus, out = work / "corpus", work / "out"
        times.setdefault("build", []).append(f"{run_build(corpus, *inputs).seconds:.2f}")
        commands = {
            "build, up to date": ["build", *inputs, "--out", corpus],
            "preview": ["preview", *inputs],
            "inspect": ["inspect", corpus],
            "inspect --verify": ["inspect", corpus, "--verify"],
            "inspect --html": ["inspect", corpus, "--html", out],
            "features": ["features", corpus, "--out", out],
            "keywords": ["keywords", corpus],
            "lookup": ["lookup", corpus, "经济"],
        }
        for name, arguments in commands.items():
            times.setdefault(name, []).append(f"{_seconds(*arguments):.2f}")
        for format, script in _BASELINES.items():
            ours = _seconds("export", corpus, "--format", format, "--out", out)
            peer = run_python("-c", _OPEN_SHARDS + script, corpus, out).seconds
            times.setdefault(f"export --format {format}", []).append(f"{ours:.2f} ({peer:.2f})")
    print_table(["Command", "49 reviews", "36 MB of news"], [[n, *t] for n, t in times.items()])


def _seconds(*arguments: object) -> float:
    return min(run_python("-m", "corpusmill", *arguments).seconds for _ in range(2))
