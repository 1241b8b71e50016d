import argparse
import importlib
import platform
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline import available_cores

MAIN = ("segmenting", "corpus", "vectors", "generator")
ALL = (
    *MAIN,
    "commands",
    "shapes",
    "readers",
    "memory",
    "near",
    "stages",
    "features",
    "scaling",
    "dedupe",
    "loader",
    "supervised",
    "pretrained",
    "translator",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("data", type=Path, help="the data folder that docs/benchmarks.md describes")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(ALL)}")
parser.add_argument("--full", action="store_true", help="every row, not only the main ones")
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(ALL):
    parser.error(f"no benchmark is named {unknown.pop()}")
if not arguments.data.is_dir():
    parser.error(f"{arguments.data} is not a folder")

print(f"{available_cores()} cores, {platform.machine()}, Python {platform.python_version()}")
for name in arguments.names or (ALL if arguments.full else MAIN):
    with TemporaryDirectory(prefix="corpusmill-bench-") as work:
        print(f"\n## {name}\n", flush=True)
        importlib.import_module(f"benchmarks.{name}").run(
            arguments.data, Path(work), arguments.full
        )
