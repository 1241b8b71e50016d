"""Real processes, stopped by real signals and limits."""

import os
import random
import signal
import subprocess
import sys
import time

import pytest

from pipeline import Corpus, CorpusError, Recipe

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")

_SMALL_SHARDS = """
from corpusmill.__main__ import run
from pipeline import limits
limits.CHUNK_BYTES, limits.SHARD_BYTES, limits.FINGERPRINTS_IN_MEMORY = 4000, 12000, 2000
run()
"""


@pytest.fixture
def job(save, tmp_path):
    draw = random.Random(0)
    path = save("a.txt", "".join(f"第{draw.randrange(20_000)}条 record\n" for _ in range(30_000)))

    class Job:
        out = tmp_path / "corpus"
        expected = tuple(Recipe().stream(path))

        def start(self, **options):
            arguments = ["build", path, "--out", self.out, "--encoding", "utf-8"]
            command = [sys.executable, "-c", _SMALL_SHARDS, *arguments]
            return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)

        def wait_for(self, checkpoints, process):
            staging = self.out / ".corpusmill" / "staging"
            while not (staging / f"checkpoint-{checkpoints:06}.json").exists():
                assert process.poll() is None, process.communicate()[1]
                time.sleep(0.001)

        def finish(self):
            with pytest.raises(CorpusError, match="has not finished"):
                Corpus(self.out)
            messages = self.start().communicate()[1]
            corpus = Corpus(self.out)
            corpus.verify()
            assert tuple(corpus) == self.expected
            assert len(corpus) + len(list(corpus.drops())) == corpus.counts.read == 30_000
            return messages

    return Job()


def test_killed_and_interrupted_again_and_again(job):
    for checkpoints, stop in [(1, signal.SIGKILL), (12, signal.SIGINT), (25, signal.SIGKILL)]:
        process = job.start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        job.wait_for(checkpoints, process)
        process.send_signal(signal.SIGSTOP)
        with pytest.raises(CorpusError, match="Another build"):
            Recipe().stream(__file__).write(job.out)
        process.send_signal(stop)
        process.send_signal(signal.SIGCONT)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode
    assert "Continuing after" in job.finish()


def test_a_disk_that_takes_no_more(job):
    import resource

    process = job.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99_000,) * 2))
    assert process.communicate()[1].splitlines()[-1].startswith("Error: File too large")
    assert "Continuing after" in job.finish()
