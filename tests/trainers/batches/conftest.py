import random

import pytest

from pipeline import Segment, from_records
from trainers.batches import context_sampler, rows


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Builds a corpus from lists of records. Each list gets its own shard."""

    def build(*parts, stages=None):
        folder = tmp_path_factory.mktemp("corpus")
        for number, records in enumerate(parts):
            stream = from_records(records)
            for stage in stages or [Segment("whitespace")]:
                stream |= stage
            corpus = stream.write(folder, append=number > 0)
        return corpus

    return build


@pytest.fixture(scope="session")
def corpus(build):
    """Fifty labelled records of 1 to 30 words in uneven shards. Each word names its place."""
    lengths = random.Random(0)
    records = [
        {
            "text": " ".join(f"{row}.{word}" for word in range(lengths.randint(1, 30))),
            "label": f"class {row % 3}",
        }
        for row in range(50)
    ]
    return build(records[:7], records[7:9], records[9:40], records[40:])


@pytest.fixture
def small_groups(monkeypatch):
    """Makes a small corpus span many blocks and groups, as a large one does."""
    for module in (rows, context_sampler):
        monkeypatch.setattr(module, "BLOCK_TOKENS", 48)
        monkeypatch.setattr(module, "GROUP_BLOCKS", 4)
