import numpy as np
import pytest

from pipeline import Dedupe, Normalize, Segment, from_records
from pipeline.stages.dedupe import seen
from pipeline.stages.dedupe.bloom import FingerprintFilter


@pytest.mark.parametrize("error_rate", [0.01, 0.9])
@pytest.mark.parametrize("in_memory", [16, 300, 1 << 20])
def test_equal_to_a_python_set_however_the_filter_errs(
    small_chunks, monkeypatch, random_lines, column, error_rate, in_memory
):
    small_chunks(20_000, fingerprints=in_memory)
    monkeypatch.setattr(seen, "_ERROR_RATE", error_rate)
    lines, first = random_lines(4000, repeats=0.4), {}
    for number, line in enumerate(lines, 1):
        first.setdefault(line, number)
    stream = from_records(lines) | Dedupe()
    assert column(stream) == list(first)
    assert [(d["record"], d["duplicate_of"]["record"]) for d in stream.drops()] == [
        (number, first[line]) for number, line in enumerate(lines, 1) if first[line] != number
    ]


def test_the_bulk_probe_sets_the_bits_that_the_library_would():
    keys = np.random.default_rng(0).integers(0, 2**64, (2000, 2), np.uint64)
    ours, theirs = FingerprintFilter(1000, 0.05), FingerprintFilter(1000, 0.05)
    keys = keys[np.arange(2000) % 900]
    assert ours.add_all(keys).tolist() == [theirs.add(key) for key in keys]
    assert (ours.bitarray, ours.count) == (theirs.bitarray, theirs.count)


def test_different_labels_stay_and_are_counted(column):
    rows = [{"text": "还行", "label": label} for label in ("pos", "neg", "pos", "neg")]
    stream = from_records(rows) | Dedupe()
    assert column(stream, "label") == ["pos", "neg"]
    assert stream.counts.conflicts == 1


@pytest.mark.parametrize(
    "rows",
    [
        [{"text": "Hi.", "target": "嗨。"}, {"text": "Hi.", "target": "你好。"}],
        [{"text": "ab", "target": "c"}, {"text": "a", "target": "bc"}],
        [{"text": "ab", "tokens": ["a", "b"]}, {"text": "ab", "tokens": ["ab"]}],
        [{"text": "a", "tokens": ["a"], "tags": [tag]} for tag in "XY"],
        ["产量增长3.1%", "产量增长3.7%"],
    ],
)
def test_what_is_no_duplicate(rows):
    assert len(list(from_records(rows * 2) | Normalize() | Dedupe() | Segment())) == 2


def test_each_iteration_starts_afresh(column):
    stream = from_records(["很棒ＯＫ", "很棒OK"]) | Normalize() | Dedupe()
    assert column(stream) == column(stream) == ["很棒OK"]
