import io
import logging
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest

from corpusmill.app import main
from pipeline import limits


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parent.parent / "samples"


@pytest.fixture(scope="session")
def cli():
    """Runs the command line in this process. `ok` says whether it has to succeed or to fail."""

    def run(*arguments, ok=True):
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="default"):
            patch.setattr(sys, "argv", ["corpusmill", *map(str, arguments)])
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            patch.setattr(warnings, "formatwarning", warnings.formatwarning)
            patch.setattr(warnings, "showwarning", lambda m, *_: print(f"Warning: {m}", file=err))
            for package in ("pipeline", "trainers"):
                patch.setattr(logging.getLogger(package), "handlers", [])
            with pytest.raises(SystemExit) as stop:
                main()
        code = stop.value.code or 0
        if isinstance(code, str):
            print(code, file=err)
            code = 1
        stdout, stderr = (stream.buffer.getvalue().decode() for stream in (out, err))
        assert (code == 0) == ok, stderr
        return SimpleNamespace(code=code, stdout=stdout, stderr=stderr)

    return run


@pytest.fixture
def small_chunks(monkeypatch):
    """Shrinks chunks, shards and memory bounds, so that small inputs cross many edges."""

    def shrink(chunk=256, shard=4096, fingerprints=64):
        monkeypatch.setattr(limits, "CHUNK_BYTES", chunk)
        monkeypatch.setattr(limits, "SHARD_BYTES", shard)
        monkeypatch.setattr(limits, "FINGERPRINTS_IN_MEMORY", fingerprints)

    return shrink


@pytest.fixture
def save(tmp_path):
    """Writes a file under the test's folder, byte for byte."""

    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write
