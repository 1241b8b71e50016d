"""The whole `build` command, beside the script in peer_script.py."""

from pathlib import Path

from benchmarks.inputs import mostly_distinct, write_lines
from benchmarks.timing import print_table, run_build, run_python
from pipeline import RemoveStopwords

SIZE = 300_000_000
STOP_WORDS = [*RemoveStopwords().settings()["words"], *"，。、！？；：“”（）《》,.;:()"]


def run(data: Path, work: Path, full: bool) -> None:
    rows = []
    for language in ("Chinese", "English") if full else ("Chinese",):
        source = write_lines(work / "input.txt", mostly_distinct(data, language, SIZE))
        ours = run_build(work / "corpus", source).seconds
        peer = min(run_script(language, source, work) for _ in range(2))
        rates = (f"{seconds:.1f} s, {SIZE / seconds / 1e6:.0f} MB/s" for seconds in (ours, peer))
        rows.append([f"300 MB of {language}", *rates, f"{peer / ours:.1f}x"])
    print_table(["Input", "corpusmill build", "The script", "Ratio"], rows)


def run_script(language: str, source: Path, work: Path) -> float:
    script, stop = Path(__file__).with_name("peer_script.py"), work / "stop.txt"
    write_lines(stop, STOP_WORDS)
    return run_python(script, language, source, stop, work / "peer.arrow").seconds
