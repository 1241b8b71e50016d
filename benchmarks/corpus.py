"""The whole `build` command, beside the script in peer_script.py."""

from pathlib import Path

from benchmarks.inputs import mostly_distinct, write_lines
from benchmarks.timing import print_table, run_build, run_python
from pipeline import RemoveStopwords

SIZE = 300_000_000


def run(data: Path, work: Path, full: bool) -> None:
    words = [*RemoveStopwords().settings()["words"], *"，。、！？；：“”（）《》,.;:()"]
    stop = write_lines(work / "stop.txt", words)
    script, rows = Path(__file__).with_name("peer_script.py"), []
    for language in ("Chinese", "English") if full else ("Chinese",):
        source = write_lines(work / "input.txt", mostly_distinct(data, language, SIZE))
        ours = run_build(work / "corpus", source).seconds
        peer = min(
            run_python(script, language, source, stop, work / "peer.arrow") for _ in range(2)
        )
        rates = (
            f"{seconds:.1f} s, {SIZE / seconds / 1e6:.0f} MB/s" for seconds in (ours, peer.seconds)
        )
        rows.append([f"300 MB of {language}", *rates, f"{peer.seconds / ours:.1f}x"])
    print_table(["Input", "corpusmill build", "The script", "Ratio"], rows)
