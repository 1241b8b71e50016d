import random

import pytest

from pipeline import default_stages, from_records


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """A corpus of records or of a stream, by the default recipe."""

    def write(records, **options):
        stream = from_records(records) if isinstance(records, list) else records
        for stage in default_stages(**options):
            stream |= stage
        return stream.write(tmp_path_factory.mktemp("corpus"))

    return write


@pytest.fixture(scope="session")
def reviews():
    """Seeded texts of one length and one first character, whose class shows in one word."""
    words = {"好": ["美味", "新鲜", "满意"], "坏": ["难吃", "失望", "糟糕"], "问": ["请问", "多少"]}
    filler = ["今天", "饭菜", "我们", "这家", "味道", "师傅", "外卖", "米饭"]

    def make(count, seed=0):
        draw, records = random.Random(seed), []
        for label in draw.choices(list(words), k=count):
            parts = [draw.choice(words[label]), *draw.choices(filler, k=3)]
            records.append({"text": "评：" + "".join(draw.sample(parts, 4)), "label": label})
        return records

    return make


@pytest.fixture(scope="session")
def vectors(tmp_path_factory):
    """Imports word vectors from a dictionary."""
    import trainers

    def make(rows):
        path = tmp_path_factory.mktemp("vectors") / "vectors.txt"
        lines = (f"{word} {' '.join(map(str, row))}\n" for word, row in rows.items())
        path.write_text("".join(lines), "utf-8")
        return trainers.import_vectors(path)

    return make


@pytest.fixture
def interrupt(monkeypatch):
    """Runs a training until it has written a few checkpoints."""
    from trainers.training import loop

    def run(train, checkpoints=3):
        written, write = [], loop.write_checkpoint

        def write_then_stop(*arguments):
            written.append(write(*arguments))
            if len(written) == checkpoints:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(loop, "write_checkpoint", write_then_stop)
            train()

    return run
