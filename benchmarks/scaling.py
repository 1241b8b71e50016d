"""More threads, and a Dask cluster on this machine."""

import json
import shutil
import time
from pathlib import Path
from typing import Any

from distributed import Client, LocalCluster

from benchmarks.inputs import mostly_distinct, write_lines
from benchmarks.timing import print_table
from pipeline import Recipe


def run(data: Path, work: Path, full: bool) -> None:
    source = write_lines(work / "input.txt", mostly_distinct(data, "Chinese", 1_000_000_000))
    with source.open(encoding="utf-8") as file:
        lines = [line[:-1] for line in file.readlines(70_000_000)]
    forms = {
        "txt": lines,
        "csv": ["id,text", *('1,"{}"'.format(line.replace('"', '""')) for line in lines)],
        "jsonl": [json.dumps({"id": 1, "text": line}, ensure_ascii=False) for line in lines],
    }
    rows = []
    for name, content in forms.items():
        path = write_lines(work / f"part.{name}", content)
        one, two = (min(_build(path, workers=n) for _ in range(2)) for n in (1, 2))
        rows.append(
            [name, f"{one[0]:.2f}", f"{two[0]:.2f}", f"{one[0] / two[0]:.2f}x", f"{two[1]:.1%}"]
        )
    print_table(["200 MB of", "1 worker, s", "2 workers, s", "Ratio", "Serial share"], rows)

    local = _build(source, workers=2)[0]
    options: dict[str, Any] = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        _build(work / "part.txt", scheduler=client)  # The workers load their kernels.
        spread = _build(source, scheduler=client)[0]
    print_table(
        ["1 GB on two threads", "On two Dask workers", "Rate kept"],
        [[f"{local:.1f} s", f"{spread:.1f} s", f"{local / spread:.0%}"]],
    )


def _build(path: Path, **options: Any) -> tuple[float, float]:
    """The seconds, and the share of all CPU time that the coordinating thread took."""
    shutil.rmtree(out := path.with_name("corpus"), ignore_errors=True)
    clocks = (time.perf_counter, time.thread_time, time.process_time)
    before = [clock() for clock in clocks]
    Recipe().stream(path).write(out, **options)
    wall, own, everyone = (clock() - start for clock, start in zip(clocks, before, strict=True))
    return wall, own / everyone
