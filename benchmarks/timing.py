"""Measuring, and printing what was measured."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

# A child starts with its parent's peak memory, so a small go-between starts the command.
_MEASURE = """
import os, subprocess, sys
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
if os.name == "posix":
    import resource
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(peak if sys.platform == "darwin" else peak * 1024)
sys.exit(code)
"""


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def best_seconds(work: Callable[[], Any], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def run_python(*arguments: Any) -> Cost:
    """A whole command, with its start-up."""
    if hasattr(os, "sync"):
        os.sync()  # So that no command waits for the writes of the one before.
    command = [sys.executable, "-S", "-c", _MEASURE, sys.executable, *map(str, arguments)]
    # An installed package has its bytecode, so a checkout must be allowed to keep its own.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=errors, env=environment)
        seconds = time.perf_counter() - started
        if result.returncode:
            errors.seek(0)
            raise RuntimeError(errors.read().decode()[-2000:])
    return Cost(seconds, int(result.stdout or 0))


def run_build(out: Path, *arguments: Any, repeats: int = 3) -> Cost:
    """The quickest of some runs of `corpusmill build`, each into an empty folder."""
    costs = []
    for _ in range(repeats):
        shutil.rmtree(out, ignore_errors=True)
        costs.append(run_python("-m", "corpusmill", "build", *arguments, "--out", out))
    return min(costs)


def print_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)
