import gc
import json
import multiprocessing
import os
import random
import subprocess
import sys
import threading
from collections import Counter

import pytest

from pipeline import Dedupe, Filter, InputError, Normalize, Recipe, Segment, from_records, read

pytestmark = pytest.mark.filterwarnings("ignore::pipeline.CorpusWarning")


@pytest.mark.parametrize("seed", range(5))
def test_any_chunks_and_workers_give_the_same_records_and_books(
    save, tmp_path, small_chunks, random_lines, seed
):
    draw, lines = random.Random(seed), random_lines(400, seed)
    objects = [json.dumps({"text": line}) for line in lines[100:300]]
    objects[draw.randrange(200)] = "{broken"
    paths = [
        save("a.txt", "\n".join([*lines[:150], "\u200b"])),
        save("empty.txt", ""),
        save("b.jsonl", "\n".join(objects)),
        save("c.csv", "\n".join(["text,id", *(f"{line},1" for line in lines[250:])])),
    ]
    stream = Recipe().stream(*paths, encoding="utf-8") | Filter(lambda r: len(r["tokens"]) > 2)
    records, counts = list(stream), stream.counts

    def place(record):
        return record["source"], record["record"]

    drops = sorted(stream.drops(), key=place)
    assert counts.read == 151 + 200 + 150 == len({*map(place, records + drops)})
    assert (counts.kept, counts.dropped) == (len(records), Counter(d["reason"] for d in drops))
    assert counts.dropped.keys() == {"duplicate", "empty", "invalid_json", "filtered"}
    for workers in (1, 2, 5):
        small_chunks(draw.randint(40, 3000), draw.randint(500, 9000), draw.randint(8, 200))
        corpus = stream.write(tmp_path / f"corpus{workers}", workers=workers)
        assert list(corpus) == records
        assert sorted(corpus.drops(), key=place) == drops
        assert corpus.counts == counts


def test_iteration_is_lazy_and_leaves_no_thread(small_chunks):
    small_chunks(5000)
    taken, before = [], threading.active_count()

    def endless():
        while True:
            taken.append(None)
            yield f"text {len(taken)}"

    records = iter(from_records(endless()) | Normalize() | Dedupe() | Segment())
    assert next(records)["tokens"] == ["text", "1"]
    assert len(taken) < 100_000
    del records
    gc.collect()
    assert threading.active_count() == before


def test_too_many_bad_records_fail_the_run(save):
    stream = read(save("a.jsonl", '{"text": "fine"}\n' * 90 + "{broken\n" * 10))
    with pytest.raises(InputError, match=r"10 of 100 records .* line 91 .* --max-bad"):
        list(stream)
    assert sum(map(len, stream.batches(max_bad=0.1))) == 90


def test_a_daemon_worker_can_build(samples, tmp_path):
    arguments = (Recipe.load(samples / "recipe.toml").stream().write, tmp_path / "corpus")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        corpus = pool.apply(arguments[0], arguments[1:])
    assert len(corpus) == corpus.counts.kept > 200


_LIBRARY_USE = """
import asyncio, logging, os, random, signal, sys, warnings
import numba.core.caching as caching
import numpy

def refuse(self):
    raise PermissionError

caching._CacheLocator.ensure_cache_path = refuse  # As in a read-only install.

def state():
    return (random.getstate(), numpy.random.get_state()[1].tolist(), logging.root.handlers[:],
            signal.getsignal(signal.SIGINT), sys.getrecursionlimit(), dict(os.environ))

async def cell():  # A notebook runs its cells in an event loop.
    before = state()
    from pipeline import Dedupe, Normalize, Segment, from_records
    stream = from_records(["你好世界"] * 2) | Normalize() | Dedupe() | Segment()
    corpus = stream.write(sys.argv[1])
    assert [record["tokens"] for record in corpus] == [["你好", "世界"]]
    assert state() == before and "torch" not in sys.modules and "trainers" not in sys.modules

asyncio.run(cell())
"""


def test_the_library_is_silent_and_needs_no_writable_cache(save, tmp_path):
    home = str(save("a file", "") / "home")
    environment = os.environ | {"HOME": home, "XDG_CACHE_HOME": home}
    command = [sys.executable, "-c", _LIBRARY_USE, tmp_path / "corpus"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
