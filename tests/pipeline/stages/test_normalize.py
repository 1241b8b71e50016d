import random
import unicodedata

import pyarrow as pa
import pytest

from pipeline import Normalize, Segment, from_records


@pytest.mark.parametrize(
    "text",
    [
        *("好，行！（对）等等……", "10²米", "1½杯", "①2号", "他叫王乾", "Mixed Case ﬁ ™"),
        *("👨‍👩‍👧", "می‌خواهم", "two\n\nparagraphs"),
    ],
)
def test_what_stays(text):
    assert Normalize().text(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("增长１２．５％的ＧＤＰ", "增长12.5%的GDP"),
        ("１．ＧＤＰ增长．", "1．GDP增长．"),
        ("cafe\u0301", "café"),
        ("cafe\u200b\u0301", "café"),
        ("\ufeff \u3000a \t\u00a0b\0\x07 ", "a b"),
        ("a\r\nb\rc\u2028d", "a\nb\nc\nd"),
        ("a\0b\0\nc", "ab\nc"),
        ("a \r\n\u3000b\n \nc", "a\nb\n\nc"),
        ("\x1b[1;32m绿\x1b[0m \x1b[", "绿 ["),
        ("中\u200b文\u200d字", "中文字"),
    ],
)
def test_what_changes(text, expected):
    assert Normalize().text(text) == expected


def test_lowercase():
    assert Normalize(lowercase=True).text("ＧＤＰ École ΟΔΟΣ") == "gdp école οδος"


def test_full_width_numbers_become_tokens():
    (record,) = from_records(["增长１２．５％的ＧＤＰ"]) | Normalize() | Segment()
    assert record["tokens"] == ["增长", "12.5%", "的", "GDP"]


def test_a_record_with_nothing_left_is_dropped(column):
    stream = from_records(["\u200b ", "text"]) | Normalize()
    assert column(stream) == ["text"]
    assert stream.counts.dropped == {"empty": 1}


@pytest.mark.parametrize("lowercase", [False, True])
def test_random_text_comes_out_composed_and_settled(lowercase):
    draw, normalize = random.Random(0), Normalize(lowercase)
    alphabet = "aE１Ｚ．％好é\u0301\u0323\u212b\u1100\u1161 \t\n\r\u3000\u200b\u200d\0👩"
    for _ in range(3000):
        text = "".join(draw.choices(alphabet, k=draw.randint(0, 10)))
        once = normalize.text(text)
        assert unicodedata.is_normalized("NFC", once)
        assert once == once.strip()
        assert not any(part in once for part in ("  ", " \n", "\n ", "\0", "\r", "\u200b"))
        assert normalize.text(once) == once, ascii(text)
        traced, offsets = normalize.trace(text)
        assert traced == once
        assert len(offsets) == len(once) + 1
        assert offsets == sorted(offsets)


def test_spans_lead_back_to_the_original():
    text = " 增长\u200b１２．５％， cafe\u0301  ＧＤＰ "
    normal, offsets = Normalize().trace(text)
    found = [text[offsets[a] : offsets[b]] for a, b in Segment().spans(normal)]
    assert found == ["增长\u200b", "１２．５％", "，", "cafe\u0301", "ＧＤＰ"]


def test_a_long_run_of_marks():
    text = "a" + "\u0301" * 300 + "\u0316\u0f73" * 300
    assert Normalize().text(text) == unicodedata.normalize("NFC", text)


@pytest.mark.parametrize("lowercase", [False, True])
def test_a_text_is_cleaned_alike_wherever_it_lies_in_a_batch(lowercase):
    # Long stretches are scanned 32 bytes at a time, and a batch's last bytes one by one.
    draw, normalize = random.Random(0), Normalize(lowercase)
    signs = [*"aZ~ 中䀀鿿ꀀ㿿，é\t\x7f\u200b１😀", "  ", "e\u0301"]
    texts = ["".join(draw.choices(signs, k=draw.randrange(7))) for _ in range(3000)]
    together = normalize.rewrite(pa.array(texts)).to_pylist()
    assert together == [normalize.text(text) for text in texts]
