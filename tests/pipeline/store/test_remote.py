"""An S3-compatible server and a web server, both started here on the loopback interface."""

import gzip
import http.server
import io
import threading
import uuid
import zipfile
from types import SimpleNamespace

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from moto.server import ThreadedMotoServer

from pipeline import (
    Corpus,
    CorpusError,
    InputError,
    Recipe,
    StorageError,
    from_records,
    read,
    urls,
)


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr("pipeline.store.cache.user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(urls, "RETRY_DELAYS", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def s3_server():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setitem(
            fsspec.config.conf, "s3", {"endpoint_url": endpoint, "key": "a", "secret": "b"}
        )
        yield fsspec.filesystem("s3", use_listings_cache=False)
    server.stop()


@pytest.fixture
def s3(s3_server):
    s3_server.mkdir(bucket := uuid.uuid4().hex)
    return SimpleNamespace(fs=s3_server, url=f"s3://{bucket}")


@pytest.fixture
def web():
    """Serves `files`. `cuts` are the sizes after which the next downloads break off."""
    site = SimpleNamespace(files={}, cuts=[], ranges=False, lengths=True)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            if (data := site.files.get(self.path.partition("?")[0])) is None:
                return self.send_error(404)
            if partial := site.ranges and self.headers["Range"]:
                start, end = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
                data = data[start : end + 1]
            self.send_response(206 if partial else 200)
            if site.lengths:
                self.send_header("Content-Length", len(data))
            self.end_headers()
            return data

        def do_GET(self):
            if (data := self.do_HEAD()) is not None:
                self.wfile.write(data[: site.cuts.pop(0)] if site.cuts else data)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        site.url = f"http://127.0.0.1:{server.server_port}"
        yield site
        server.shutdown()


@pytest.fixture
def days(save, small_chunks, random_lines):
    small_chunks(1500, 4000)
    lines = random_lines(300)
    return save("1.txt", "\n".join(lines[:200])), save("2.txt", "\n".join(lines[150:]))


def default(*paths):
    return Recipe().stream(*paths, encoding="utf-8")


def test_a_corpus_on_s3_equals_a_local_one(s3, days, tmp_path, contents, cli):
    out = f"{s3.url}/corpus"
    default(days[0]).write(out)
    for _ in range(2):
        corpus = default(*days).write(out, append=True)
    assert contents(corpus) == contents(default(*days).write(tmp_path / "local"))
    names = {name.split("/corpus/")[1] for name in s3.fs.find(out)}
    assert names - {entry["path"] for entry in corpus.manifest.entries()} == {
        *("manifest-000001.json", "manifest-000002.json", ".corpusmill/mark")
    }
    assert f"{len(corpus)}" in cli("inspect", out, "--verify").stdout
    cli("export", out, "--format", "txt", "--out", f"{s3.url}/all.txt")
    assert s3.fs.cat(f"{s3.url}/all.txt").count(b"\n") == len(corpus)

    s3.fs.get(out, str(tmp_path / "copy"), recursive=True)
    assert len(default(days[1]).write(tmp_path / "copy", overwrite=True)) < 150


def test_inputs_on_s3(s3, column, tmp_path):
    pq.write_table(pa.table({"text": ["in parquet"]}), table := io.BytesIO())
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("pos/d.txt", "in zip")
    s3.fs.pipe(f"{s3.url}/raw/neg/a.txt.gz", gzip.compress("压缩的".encode()))
    s3.fs.pipe(f"{s3.url}/raw/pos/b.parquet", table.getvalue())
    s3.fs.pipe(f"{s3.url}/raw/z.zip", archive.getvalue())
    stream = read(f"{s3.url}/raw/", label="folder")
    assert [(r["text"], r["label"]) for r in stream.write(tmp_path / "c")] == [
        *(("压缩的", "neg"), ("in parquet", "pos"), ("in zip", "pos"))
    ]
    assert column(read(f"{s3.url}/raw/*/a*"), "source") == [f"{s3.url}/raw/neg/a.txt.gz"]
    s3.fs.pipe(f"{s3.url}/raw/neg/a.txt.gz", gzip.compress("换过的".encode()))
    with pytest.raises(CorpusError, match="has changed"):
        read(f"{s3.url}/raw", label="folder").write(tmp_path / "c")
    with pytest.raises(InputError, match="holds no file"):
        read(f"{s3.url}/nothing")
    with pytest.raises(CorpusError, match="holds other files"):
        stream.write(f"{s3.url}/raw")


def test_an_interrupted_build_on_s3_is_continued(s3, days, column, watch, seen):
    def stream(stop_at):
        return read(days[0], encoding="utf-8") | watch(stop_at)

    with pytest.raises(KeyboardInterrupt):
        stream(190).write(s3.url, workers=1)
    with pytest.raises(CorpusError, match="has not finished"):
        Corpus(s3.url)
    seen.clear()
    corpus = stream(None).write(s3.url)
    assert min(seen) > 50
    assert column(corpus) == column(stream(None))


@pytest.mark.parametrize("moment", ["save_checkpoint", "_publish"])
def test_of_two_writers_the_first_to_commit_wins(s3, column, monkeypatch, moment):
    from pipeline.store.remote import RemoteFolder

    real, first = getattr(RemoteFolder, moment), threading.Lock()

    def overtaken(*arguments):
        real(*arguments)
        if first.acquire(blocking=False):
            from_records(["quick"]).write(s3.url, append=True)

    from_records(["old"]).write(s3.url)
    monkeypatch.setattr(RemoteFolder, moment, overtaken)
    with pytest.raises(CorpusError, match="Another build"):
        from_records(["slow"]).write(s3.url, append=True)
    assert column(Corpus(s3.url)) == ["old", "quick"]
    assert len(s3.fs.ls(f"{s3.url}/shards")) == 2
    assert column(from_records(["slow"]).write(s3.url, append=True)) == ["old", "quick", "slow"]


def test_the_cache_is_bounded_and_damage_is_noticed(s3, days, tmp_path, monkeypatch):
    corpus = default(*days).write(s3.url)
    monkeypatch.setenv("CORPUSMILL_CACHE_GB", "0.00002")
    records, held = list(corpus), list((tmp_path / "cache/batches").iterdir())
    assert 0 < sum(path.stat().st_size for path in held) <= 20_000 < corpus.summary()["bytes"]
    monkeypatch.delenv("CORPUSMILL_CACHE_GB")
    for path in held:
        path.write_bytes(bytes(path.stat().st_size))
    assert list(corpus) == records
    shard = f"{s3.url}/{corpus.manifest.files['shards'][0]['path']}"
    s3.fs.pipe(shard, bytes(s3.fs.size(shard)))
    assert list(corpus) == records
    monkeypatch.setattr("pipeline.store.cache.user_cache_path", lambda _: tmp_path / "empty")
    with pytest.raises(CorpusError, match="is damaged"):
        list(corpus)


@pytest.mark.parametrize("ranges", [False, True])
def test_a_dropped_connection_is_taken_up_or_fails(web, random_lines, column, ranges):
    lines = random_lines(20_000)
    web.files["/a.txt"], web.ranges = "\n".join(lines).encode(), ranges
    web.cuts = [300_000]
    assert column(read(f"{web.url}/a.txt")) == lines
    web.cuts = [3000] * 1000
    with pytest.raises(StorageError, match=r"a\.txt cannot be read"):
        list(read(f"{web.url}/a.txt"))


def test_a_download_of_unknown_length_is_refused(web):
    web.files["/a.txt"], web.lengths = b"one\ntwo", False
    with pytest.raises(StorageError, match="gives no length"):
        list(read(f"{web.url}/a.txt"))


def test_a_corpus_over_http(web, days, tmp_path):
    corpus = default(*days).write(tmp_path / "c")
    for path in filter(lambda path: path.is_file(), corpus.path.rglob("*")):
        web.files[f"/c/{path.relative_to(corpus.path).as_posix()}"] = path.read_bytes()
    web.ranges = True
    assert list(Corpus(f"{web.url}/c?key=1")) == list(corpus)
    with pytest.raises(CorpusError, match="can only be read"):
        default(*days).write(f"{web.url}/c")


def test_credentials_stay_out(web, cli, tmp_path):
    web.files["/a.jsonl"] = b'{"text": "one"}\n{"text": "one"}\n{broken'
    base = web.url.replace("//", "//user:secret@")
    results = [cli("build", f"{base}/a.jsonl?token=secret", "--out", tmp_path / "c")]
    assert next(iter(Corpus(tmp_path / "c")))["source"] == f"{web.url}/a.jsonl"
    results.append(cli("preview", f"{base}/missing.txt?token=secret", ok=False))
    results.append(cli("inspect", f"{base}/missing?token=secret", ok=False))
    web.cuts = [3] * 99
    results.append(cli("preview", f"{base}/a.jsonl?token=secret", ok=False))
    assert not any("secret" in result.stdout + result.stderr for result in results)
    assert not any(b"secret" in path.read_bytes() for path in (tmp_path / "c").rglob("*.*[nw]"))


def test_a_model_trains_from_s3_to_s3(s3, days, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("trainers.saved.user_cache_path", lambda _: tmp_path / "cache")
    corpus, model, local = f"{s3.url}/corpus", f"{s3.url}/model", tmp_path / "model"
    default(*days).write(corpus)
    for seed in (1, 2):
        cli("train", "word2vec", corpus, "--out", model, "--workers", 1, "--seed", seed)
    settings = ["--workers", 1, "--seed", 2]
    assert "up to date" in cli("train", "word2vec", corpus, "--out", model, *settings).stderr
    cli("train", "word2vec", default(*days).write(tmp_path / "c").path, "--out", local, *settings)
    assert cli("similar", model, "mill").stdout == cli("similar", local, "mill").stdout
    assert len(s3.fs.glob(f"{model}/weights-*")) == 1
    refused = cli("train", "generator", corpus, "--out", corpus, ok=False)
    assert "not a corpusmill model" in refused.stderr
