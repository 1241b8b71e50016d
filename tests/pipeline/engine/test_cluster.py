"""A real scheduler and workers, as processes on the loopback interface."""

import gzip
import json
import os
import subprocess
import sys
import time
import zipfile

import pytest
from distributed import Client

from pipeline import (
    ClusterError,
    Corpus,
    CorpusError,
    Dedupe,
    Filter,
    InputError,
    NearDedupe,
    Normalize,
    Recipe,
    RemoveRepeated,
    Segment,
    SettingError,
    from_records,
    read,
)
from pipeline.engine import cluster, lanes
from pipeline.engine.chunk import Position

pytestmark = pytest.mark.filterwarnings("ignore::pipeline.CorpusWarning")
_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
_SMALL = "from pipeline import limits; limits.CHUNK_BYTES, limits.SHARD_BYTES = 1500, 6000"


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("dask"), []

    def start(role, *options):
        command = [sys.executable, "-m", "dask", role, *_LOOPBACK, "--scheduler-file", "address"]
        processes.append(
            subprocess.Popen([*command, *options], cwd=folder, stderr=subprocess.DEVNULL)
        )

    def fill():
        for _ in range(2 - len(client.nthreads())):
            start("worker", "--no-nanny", "--nthreads", "2", "--preload", _SMALL)
        client.wait_for_workers(2, 120)
        return client

    try:
        start("scheduler", "--port", "0")
        with Client(scheduler_file=folder / "address", set_as_default=False, timeout=120) as client:
            yield fill
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def paths(save, tmp_path, random_lines, monkeypatch):
    """Relative, as users give them; the workers run elsewhere."""
    lines = random_lines(1600)
    objects = [json.dumps({"text": "\n".join(lines[n : n + 2])}) for n in range(500, 900)]
    save("raw/a.txt", "\n".join(lines[:800]))
    save("raw/b.jsonl.gz", gzip.compress("\n".join([*objects, "{broken"]).encode()))
    save("raw/c.csv", "\n".join(["text,id", *(f"{line},1" for line in lines[900:1400])]))
    save("raw/d.txt", "")
    with zipfile.ZipFile(tmp_path / "raw/e.zip", "w") as archive:
        for start in range(1400, 1600, 40):
            archive.writestr(f"{start}.txt", "\n".join(lines[start : start + 40]))
    monkeypatch.chdir(tmp_path)
    return ["raw"]


def test_the_result_equals_the_local_build(dask, paths, contents):
    stream = read(paths, encoding="utf-8") | Normalize() | Dedupe() | NearDedupe()
    stream = stream | RemoveRepeated() | Segment()
    corpus = stream.write("cluster", scheduler=dask())
    assert contents(corpus) == contents(local := stream.write("local"))
    assert corpus.summary()["inputs"] == local.summary()["inputs"]
    assert len(corpus.manifest.files["shards"]) > 8


def test_an_append_by_address_from_the_command_line(dask, paths, contents, cli):
    Recipe().stream("raw/a.txt").write("cluster")
    cli("build", "raw", "--out", "cluster", "--append", "--scheduler", dask().scheduler.address)
    assert contents(Corpus("cluster")) == contents(Recipe().stream("raw").write("local"))


def test_every_task_may_run_twice(dask, paths, contents, monkeypatch):
    def submit_twice(self, name, function, *arguments, **options):
        def twice(*arguments):
            function(*arguments)
            return function(*arguments)

        return submit(self, name, twice, *arguments, **options)

    submit = cluster.Cluster._submit
    monkeypatch.setattr(cluster.Cluster, "_submit", submit_twice)
    stream = Recipe().stream(*paths, encoding="utf-8")
    assert contents(stream.write("cluster", scheduler=dask())) == contents(stream.write("local"))


def test_the_reading_worker_is_killed(dask, paths, contents, tmp_path):
    client, flag = dask(), tmp_path / "killed"
    reader = next(iter(client.nthreads()))

    def fatal(record):
        from distributed import get_worker

        if record["record"] > 100 and get_worker().address == reader and not flag.exists():
            flag.touch()
            os._exit(1)
        return True

    def stream(function):
        return read(paths, encoding="utf-8") | Filter(function, version=1) | Dedupe() | Segment()

    corpus = stream(fatal).write("cluster", scheduler=client)
    assert flag.exists()
    assert contents(corpus) == contents(stream(bool).write("local"))


def test_the_coordinator_is_killed(dask, paths, contents, tmp_path):
    command = [sys.executable, "-c", f"{_SMALL}; from corpusmill.__main__ import run; run()"]
    command += ["build", "raw", "--out", "cluster", "--encoding", "utf-8"]
    command += ["--scheduler", dask().scheduler.address]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "cluster/.corpusmill/staging/checkpoint-000001.json").exists():
            assert process.poll() is None
            time.sleep(0.001)
        process.kill()
    with pytest.raises(CorpusError, match="has not finished"):
        Corpus("cluster")
    assert (
        "Continuing" in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    )
    assert contents(Corpus("cluster")) == contents(Recipe().stream("raw").write("local"))


def test_a_workers_error_reaches_the_user(dask, save, tmp_path):
    with pytest.raises(InputError, match="no field 'review'"):
        read(save("a.csv", "text\none"), text="review").write(tmp_path / "c", scheduler=dask())


def test_what_a_cluster_cannot_run(save, tmp_path):
    def same(records):
        yield from records

    for stream in (from_records(["a"]), read(save("a.txt", "a")) | same):
        with pytest.raises(SettingError, match=r"cannot (read|run)"):
            stream.write(tmp_path / "c", scheduler="tcp://127.0.0.1:1")
    with pytest.raises(ClusterError, match="No Dask scheduler"):
        read(tmp_path / "a.txt").write(tmp_path / "c", scheduler="nonsense://127.0.0.1:1")


def test_parts_are_the_same_in_any_order(save, small_chunks, random_lines):
    small_chunks(300, 1000)
    sources = read(save("a.txt", "\n".join(random_lines(200))), encoding="utf-8").sources
    (lane,) = lanes.lanes("test", sources, Position())

    def pieces(number):
        chunks, has_more = lanes.read_part(lane, sources, number, threads=3)
        return [parcel.number for chunk in chunks for parcel in chunk], has_more

    expected = list(map(pieces, range(20)))
    assert expected[-1] == ([], False) != expected[5]
    for number in (1, 0, 2, 7, 5, 5, 0, 19, 3):
        assert pieces(number) == expected[number]
    lanes.forget("test")
