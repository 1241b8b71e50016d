"""Segmenting on one core, beside jieba and rjieba."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

import jieba
import rjieba

from benchmarks.inputs import texts
from benchmarks.timing import best_seconds, print_table
from pipeline import Segment


def run(data: Path, work: Path, full: bool) -> None:
    lines = texts(data, "Chinese")
    megabytes = sum(len(line.encode()) for line in lines) / 1e6
    jieba.setLogLevel(logging.ERROR)
    jieba.initialize()
    started = time.perf_counter()
    reference = [jieba.lcut(line) for line in lines]
    seconds = {"jieba": time.perf_counter() - started}
    seconds["rjieba"] = best_seconds(lambda: sum(len(rjieba.cut(line)) for line in lines))
    results = {"jieba": reference, "rjieba": [rjieba.cut(line) for line in lines]}
    for method in ("jieba", "mixed"):
        name, segment = f'Segment("{method}").cut_batch', Segment(method)
        seconds[name] = best_seconds(lambda: segment.cut_batch(lines))  # noqa: B023
        results[name] = segment.cut_batch(lines).to_pylist()

    sentence = min(lines, key=lambda line: abs(len(line) - 30))
    cutters = {"Segment().cut": Segment().cut, "rjieba": rjieba.cut, "jieba": jieba.lcut}
    calls = [f"{1e6 * _seconds_a_call(cut, sentence):.1f}" for cut in cutters.values()]
    print_table(["One sentence of 30 characters", *cutters], [["Microseconds", *calls]])

    def equal_lines(cuts: list[list[str]]) -> int:
        pairs = zip(cuts, reference, strict=True)
        return sum([*filter(str.strip, a)] == [*filter(str.strip, b)] for a, b in pairs)

    rows = [
        [
            name,
            f"{megabytes / taken:.1f}",
            f"{seconds['rjieba'] / taken:.2f}x",
            f"{equal_lines(results[name]):,}",
        ]
        for name, taken in seconds.items()
    ]
    print_table(
        ["Segmenter", "MB/s", "To rjieba", f"Lines of {len(lines):,} equal to jieba's"], rows
    )


def _seconds_a_call(cut: Callable[[str], list[str]], text: str) -> float:
    return best_seconds(lambda: sum(len(cut(text)) for _ in range(5000))) / 5000
