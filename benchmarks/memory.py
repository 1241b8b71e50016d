"""Peak resident memory of the whole `build` command, as the input grows."""

from pathlib import Path

from benchmarks.inputs import mostly_distinct, write_lines
from benchmarks.timing import print_table, run_build


def run(data: Path, work: Path, full: bool) -> None:
    rows = []
    for size in (100_000_000, 1_000_000_000):
        source = write_lines(work / "input.txt", mostly_distinct(data, "Chinese", size))
        for options in ([], ["--near-duplicates"]):
            cost = run_build(work / "corpus", source, *options, repeats=1)
            figures = f"{cost.peak_bytes / 1e6:,.0f}", f"{cost.seconds:.1f}"
            rows.append([f"{size / 1e6:,.0f} MB", " ".join(options) or "none", *figures])
    print_table(["Input", "Options", "Peak memory, MB", "Seconds"], rows)
