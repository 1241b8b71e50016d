"""The script that a careful user would write today: pyarrow, rbloom, and a pool of two cutters.

python benchmarks/peer_script.py Chinese|English INPUT STOPWORDS OUT
"""

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
import rjieba
from rbloom import Bloom

WORDS = pa.list_(pa.string())
SCHEMA = pa.schema({"text": pa.string(), "tokens": WORDS, "terms": WORDS})
ENGLISH_TOKEN = regex.compile(r"\w+(?:['’.-]\w+)*|\S")


def lines_of(source: Path) -> Iterator[str]:
    for path in sorted(source.iterdir()) if source.is_dir() else [source]:
        with path.open(encoding="utf-8") as file:
            yield from file


def new_lines(source: Path) -> Iterator[list[str]]:
    seen, unread = Bloom(10_000_000, 1e-6), lines_of(source)
    # 5,000 lines at a time, or fewer if they are so long that one process would get them all.
    for first in unread:
        lines = [first, *islice(unread, 4999 if len(first) < 10_000 else 2_000_000 // len(first))]
        texts = pc.utf8_trim_whitespace(pc.utf8_normalize(pa.array(lines), "NFC"))
        fresh = []
        for text in texts.to_pylist():
            if text and text not in seen:
                seen.add(text)
                fresh.append(text)
        yield fresh


def cutter(language: str) -> Callable[[str], list[str]]:
    return rjieba.cut if language == "Chinese" else ENGLISH_TOKEN.findall


@cache
def stop_words(path: str) -> pa.Array:
    return pa.array(Path(path).read_text("utf-8").split())


def cut(language: str, stop_path: str, texts: list[str]) -> pa.RecordBatch:
    tokens = pa.array(map(cutter(language), texts), WORDS, size=len(texts))
    stays = pc.invert(pc.is_in(tokens.values, stop_words(stop_path)))
    kept_before = np.concatenate([[0], np.cumsum(stays.to_numpy(False))])
    offsets = pa.array(kept_before[tokens.offsets.to_numpy()], pa.int32())
    terms = pa.ListArray.from_arrays(offsets, tokens.values.filter(stays))
    return pa.record_batch([pa.array(texts, pa.string()), tokens, terms], SCHEMA)


if __name__ == "__main__":
    language, source, stop_path, out = sys.argv[1:]
    with Pool(2) as pool, pa.ipc.new_stream(out, SCHEMA) as writer:
        for batch in pool.imap(partial(cut, language, stop_path), new_lines(Path(source))):
            writer.write_batch(batch)
