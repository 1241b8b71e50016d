import random
import warnings
from pathlib import Path

import pytest

from pipeline import InputError, limits, read

VERSE = "\n\none\r\ntwo\n \n\u3000\nthree\n\n\nfour\nfive\n"


@pytest.mark.parametrize("chunk", [3, 5, 1 << 20])
@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("line", [(3, "one"), (4, "two"), (7, "three"), (10, "four"), (11, "five")]),
        ("paragraph", [(3, "one\ntwo"), (7, "three"), (10, "four\nfive")]),
        ("file", [(3, "one\ntwo\n \n\u3000\nthree\n\n\nfour\nfive")]),
    ],
)
def test_records_and_their_lines(save, small_chunks, chunk, unit, expected):
    small_chunks(chunk)
    records = list(read(save("verse", VERSE), record=unit, encoding="utf-8"))
    assert [(r["line"], r["text"]) for r in records] == expected
    assert [r["record"] for r in records] == list(range(1, len(expected) + 1))


def test_unicode_line_separators_end_no_record(save, column):
    assert column(read(save("a.txt", "甲\u2028乙\x85丙\x0c丁\n"))) == ["甲\u2028乙\x85丙\x0c丁"]


def test_one_huge_line_is_split_at_spaces(save, column):
    words = [f"w{n}" for n in random.Random(0).choices(range(10_000), k=900_000)]
    records = list(read(save("text8", " " + " ".join(words))))
    assert [word for text in column(records) for word in text.split()] == words
    assert max(map(len, column(records))) <= limits.MAX_LINE_BYTES
    assert set(column(records, "line")) == {1}


def test_a_record_past_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 1 << 20)
    with pytest.raises(InputError, match=r"line 2 of .*a\.txt is larger than the limit of 1 MiB"):
        list(read(save("a.txt", "short\n" + "x" * (5 << 20))))


def test_plain_text_has_no_fields(save):
    with pytest.raises(InputError, match="plain text, which has no field 'kind'"):
        list(read(save("a.txt", "one\n"), label="kind"))


def test_as_is_keeps_a_long_line_whole(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 100)
    monkeypatch.setattr(limits, "LINE_PIECE_BYTES", 20)
    path = save("long.txt", "short\n" + "word " * 100 + "end\n")
    assert len(list(read(path))) > 2
    assert [r["text"] for r in read(path, as_is=True)] == ["short", "word " * 100 + "end"]


@pytest.mark.parametrize("record", ["line", "paragraph", "file"])
def test_tiny_files_read_together_as_they_do_alone(save, tmp_path, random_lines, record):
    draw, paths = random.Random(0), []
    for number in range(30):
        lines = [*random_lines(draw.randrange(5), seed=number), *[""] * draw.randrange(3)]
        draw.shuffle(lines)
        content = draw.choice(["\n", "\r\n", "\r"]).join(lines).encode()
        paths.append(save(f"in/{number // 4}/{number:02}.txt", content + b"\xff" * (number == 9)))
    options = {"record": record, "label": "folder", "encoding": "utf-8"}

    def outcome(source):
        stream = read(source, **options)
        with warnings.catch_warnings(action="ignore"):
            kept = [row for batch in stream.batches(max_bad=None) for row in batch.to_pylist()]
        return kept, list(stream.drops())

    kept, dropped = outcome(tmp_path / "in")
    alone = list(map(outcome, paths))
    assert kept == [row for rows, _ in alone for row in rows]
    assert dropped == [row for _, rows in alone for row in rows] != []
    assert all(row["label"] == Path(row["source"]).parent.name for row in kept)
