"""Dedupe of 100 million distinct short records, in a process of its own."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.timing import print_table, run_python
from pipeline import Dedupe, read

RECORDS, _STEP = 100_000_000, 1_000_000


def run(data: Path, work: Path, full: bool) -> None:
    with (work / "input.txt").open("wb") as file:
        for start in range(0, RECORDS, _STEP):
            numbers = pa.array(np.arange(start, start + _STEP)).cast(pa.string())
            file.write(pc.binary_join_element_wise("record ", numbers, "\n", "").buffers()[2])
    cost = run_python("-m", "benchmarks.dedupe", work / "input.txt", work / "progress.json")
    kept, seconds = np.array(json.loads((work / "progress.json").read_text())).T
    fifths = np.diff(np.interp(np.linspace(0, kept[-1], 6), kept, seconds))
    rates = [f"{kept[-1] / 5 / taken / 1e6:.1f}" for taken in fifths]
    print_table(
        ["Kept", "Peak memory", "Seconds", "Million records a second, in each fifth"],
        [
            [
                f"{kept[-1]:,.0f}",
                f"{cost.peak_bytes / 1e6:.0f} MB",
                f"{seconds[-1]:.0f}",
                ", ".join(rates),
            ]
        ],
    )


if __name__ == "__main__":
    started, progress = time.perf_counter(), [(0, 0.0)]
    for batch in (read(sys.argv[1]) | Dedupe()).batches():
        progress.append((progress[-1][0] + len(batch), time.perf_counter() - started))
    Path(sys.argv[2]).write_text(json.dumps(progress))
