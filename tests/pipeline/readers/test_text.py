import random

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
