"""Near-duplicates: what is found, and how fast beside rensa and datatrove."""

import random
import re
import time
import warnings
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from rensa import RMinHash
from xxhash import xxh64_intdigest

from benchmarks.inputs import mostly_distinct, texts, write_lines
from benchmarks.timing import best_seconds, print_table, run_build
from pipeline import CorpusWarning, Dedupe, NearDedupe, Normalize, from_records, read

_UNIT = re.compile(r"[一-鿿]|[^\W_一-鿿]+")
_EDGES = (0.0, 0.6, 0.7, 0.8, 0.9)
_PAIRS = 5000


def run(data: Path, work: Path, full: bool) -> None:
    warnings.simplefilter("ignore", CorpusWarning)
    found = [_planted(data, language) for language in ("Chinese", "English")]
    rows = [
        [f"from {edge}", *(f"{dropped[edge]:,} of {pairs[edge]:,}" for pairs, dropped in found)]
        for edge in _EDGES
    ]
    print_table(["True similarity", "Chinese copies dropped", "English copies dropped"], rows)
    _beside_peers(list(mostly_distinct(data, "Chinese", 30_000_000)), work)

    source = write_lines(work / "input.txt", mostly_distinct(data, "Chinese", 300_000_000))
    plain, near = (
        run_build(work / "corpus", source, *options, repeats=2).seconds
        for options in ([], ["--near-duplicates"])
    )
    print_table(
        ["Build of 300 MB", "With --near-duplicates", "Speed kept"],
        [[f"{plain:.1f} s", f"{near:.1f} s", f"{plain / near:.2f}"]],
    )
    line = next(text for text in texts(data, "Chinese") if 100 < len(text) < 120)
    rows = []
    for count in (250_000, 1_000_000):
        path = write_lines(work / "alike.txt", (f"{line}{number}" for number in range(count)))
        rows.append([f"{count:,}", f"{_seconds(path, 1):.2f}"])
    print_table(["Near-identical lines", "Seconds"], rows)


def _shingles(text: str) -> set[tuple[str, ...]]:
    units = _UNIT.findall(text.lower())
    return set(zip(*(units[skip:] for skip in range(5)), strict=False))


def _planted(data: Path, language: str) -> tuple[Counter[float], Counter[float]]:
    """By true similarity: the edited copies of real paragraphs, and those that were dropped."""
    draw = random.Random(0)
    long = [text for text in texts(data, language)[:80_000] if len(text.encode()) > 500]
    unlike = from_records(long) | Normalize() | Dedupe() | NearDedupe(0.5)
    originals = draw.sample([record["text"] for record in unlike], _PAIRS)
    copies = []
    for text in originals:
        for _ in range(draw.choice([1, 1, 2, 3, 5, 8, 12])):
            at, other = draw.randrange(len(text)), draw.choice(originals)
            text = text[:at] + other[: draw.randint(0, 4)] + text[at + draw.randint(1, 4) :]
        copies.append(text)
    drops = (from_records(originals + copies) | NearDedupe()).drops()
    originals_of = {drop["record"]: drop["duplicate_of"]["record"] for drop in drops}
    pairs, dropped = Counter[float](), Counter[float]()
    everything = [set(), *map(_shingles, originals + copies)]
    for number in {*originals_of, *range(_PAIRS + 1, 2 * _PAIRS + 1)}:
        one, another = everything[number], everything[originals_of.get(number, number - _PAIRS)]
        edge = _EDGES[np.searchsorted(_EDGES, len(one & another) / len(one | another), "right") - 1]
        pairs[edge] += 1
        dropped[edge] += number in originals_of
    return pairs, dropped


def _seconds(path: Path, repeats: int = 3) -> float:
    stream = read(path) | NearDedupe()
    return best_seconds(lambda: sum(map(len, stream.batches(workers=1))), repeats)


def _beside_peers(lines: list[str], work: Path) -> None:
    def rensa() -> None:
        for line in lines:
            RMinHash(128, 0).update([line[i : i + 5] for i in range(len(line) - 4)])

    size = (path := write_lines(work / "input.txt", lines)).stat().st_size
    rates = {"NearDedupe, whole stage": size / _seconds(path)}
    rates["rensa, shingles and signatures"] = size / best_seconds(rensa, 2)
    if find_spec("datatrove"):
        rates["datatrove, signatures"] = _datatrove(lines[:5000], work)
    ours = next(iter(rates.values()))
    rows = [[name, f"{rate / 1e6:.1f}", f"{ours / rate:.1f}x"] for name, rate in rates.items()]
    print_table(["On one core", "MB/s", "Ours is"], rows)


def _datatrove(lines: list[str], work: Path) -> float:
    from datatrove.data import Document
    from datatrove.pipeline.dedup import MinhashDedupSignature

    step = MinhashDedupSignature(str(work / "signatures"), language="cmn")
    step._hash_func = lambda text: xxh64_intdigest(text.encode())  # Its own needs an old xxhash.
    documents = [Document(line, str(number)) for number, line in enumerate(lines)]
    step.run(documents[:10])  # Loads its segmenter.
    started = time.perf_counter()
    step.run(documents, rank=1)
    return len("".join(lines).encode()) / (time.perf_counter() - started)
