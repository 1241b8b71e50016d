"""More threads, and a Dask cluster on this machine."""

import json
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple
from unittest.mock import patch

from distributed import Client, LocalCluster

from benchmarks.inputs import mostly_distinct, write_lines
from benchmarks.timing import print_table
from pipeline import Recipe


class _Timing(NamedTuple):
    seconds: float
    #: Shares of all CPU time.
    coordinator: float
    reader: float
    writers: float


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
        with _on_one_core():
            confined = min(_build(path, workers=1).seconds for _ in range(3))
        one, two = (min(_build(path, workers=n) for _ in range(3)) for n in (1, 2))
        times = [f"{alone:.2f} s, {alone / two.seconds:.2f}x" for alone in (confined, one.seconds)]
        rows.append([name, f"{two.seconds:.2f} s", *times, *(f"{share:.1%}" for share in two[1:])])
    header = ["200 MB of", "2 workers", "1 worker on one core", "1 worker, free"]
    print_table([*header, "Coordinator", "Reader", "Writers"], rows)

    local = _build(source, workers=2).seconds
    options: dict[str, Any] = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        _build(work / "part.txt", scheduler=client)  # The workers load their kernels.
        spread = _build(source, scheduler=client).seconds
    print_table(
        ["1 GB on two threads", "On two Dask workers", "Rate kept"],
        [[f"{local:.1f} s", f"{spread:.1f} s", f"{local / spread:.0%}"]],
    )


@contextmanager
def _on_one_core() -> Iterator[None]:
    """Otherwise one worker's writer has the second core to itself. It needs Linux."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _build(path: Path, **options: Any) -> _Timing:
    shutil.rmtree(out := path.with_name("corpus"), ignore_errors=True)
    os.sync()
    spent: dict[str, float] = defaultdict(float)
    run = Thread.run

    def timed(thread: Thread) -> None:
        run(thread)
        spent[thread.name.rpartition("_")[0]] += time.thread_time()

    clocks = (time.perf_counter, time.thread_time, time.process_time)
    before = [clock() for clock in clocks]
    with patch.object(Thread, "run", timed):
        Recipe().stream(path).write(out, **options)
    wall, own, everyone = (clock() - start for clock, start in zip(clocks, before, strict=True))
    others = (spent[name] / everyone for name in ("corpusmill-ahead", "corpusmill-in-turn"))
    return _Timing(wall, own / everyone, *others)
