import json
import random

import pyarrow as pa
import pytest

from pipeline import (
    Dedupe,
    FilterLength,
    Mask,
    Normalize,
    RemoveHtml,
    Segment,
    SettingError,
    from_records,
    read,
)

PHONES = [
    *(
        "13800138000",
        "138-0013-8000",
        "138 0013 8000",
        "+86 138 0013 8000",
        "１３８００１３８０００",
    ),
    *("1380\u200b0138000", "010-65550100", "(010) 6555 0100", "07556555010", "400-555-0100"),
    *("+44 20 7946 0958", "020 7946 0958", "(202) 555-0143", "1-202-555-0143", "+1 (202) 555-0143"),
]


@pytest.mark.parametrize(
    ("secret", "mark"),
    [
        *((phone, "[PHONE]") for phone in PHONES),
        *((mail, "[EMAIL]") for mail in ("a.b+c@mail.example.org", "13800138000＠example．org")),
        *((n, "[ID]") for n in ("11010519491231002X", "110105 19491231 0021", "110105491231002")),
    ],
)
def test_what_is_masked(column, secret, mark):
    texts = [f"联系{secret}，谢谢", f"Use {secret}."]
    assert column(from_records(texts) | Mask()) == [f"联系{mark}，谢谢", f"Use {mark}."]


@pytest.mark.parametrize(
    "text",
    [
        *("2024-05-01 10:30:00", "1990-2000年", "12,345,678.90元", "订单202405011234567890123"),
        *("0.13800138000", "@someone said", "100 200 300 400", "a" * 100_000 + "@", "1 " * 50_000),
    ],
    ids=lambda text: text[:12],
)
def test_what_is_not(column, text):
    assert column(from_records([text]) | Mask()) == [text]


def test_only_the_chosen_kinds(column):
    stream = from_records(["a@example.org 13800138000"]) | Mask(["email"])
    assert column(stream) == ["[EMAIL] 13800138000"]


def passes_on(records):
    yield from (record for record in records if "generator" not in record["text"])


@pytest.mark.filterwarnings("ignore::pipeline.CorpusWarning")
def test_a_secret_is_stored_nowhere(save, tmp_path):
    secret = "138<b>0013</b>８０００ or zoe&#64;example.org"
    rows = [{"text": f"{kind} {secret}"} for kind in ("kept", "kept", "generator", "long" * 30)]
    rows.append({"text": "plain", "note": "zoe@example.org", "label": "13800138000"})
    rows.append({"note": "13800138000"})
    lines = [*map(json.dumps, rows), '{"text": "broken 13800138000']
    stream = read(save("a.jsonl", "\n".join(lines)), keep="note", label="label")
    stream = stream | Dedupe() | passes_on | FilterLength(max=99) | RemoveHtml() | Normalize()
    corpus = (stream | Mask() | Segment()).write(tmp_path / "out" / "corpus")
    corpus.report(tmp_path / "out" / "report.html")
    assert next(iter(corpus))["text"] == "kept [PHONE] or [EMAIL]"
    assert {drop["reason"]: drop["text"] for drop in corpus.drops()}.items() >= {
        ("invalid_json", None),
        ("duplicate", "kept [PHONE] or [EMAIL]"),
    }
    for path in filter(lambda path: path.is_file(), (tmp_path / "out").rglob("*")):
        assert not any(part in path.read_bytes() for part in (b"13800", b"0013<", b"zoe")), path


def test_given_tokens_and_typed_fields():
    row = {"text": "电13800138000", "tokens": ["电", *"13800138000"], "tags": ["O"] * 12}
    row |= {"phone": 13800138000, "price": 1.5, "more": {"to": ["zoe@example.org"]}}
    (record,) = from_records([row], keep=["phone", "price", "more"]) | Mask()
    assert record["tokens"] == ["电"] + ["[PHONE]"] * 11
    assert (record["phone"], record["price"], record["more"]) == (None, 1.5, {"to": ["[EMAIL]"]})


def test_what_could_uncover_a_secret_must_come_first():
    with pytest.raises(SettingError, match="Put Mask after it"):
        from_records(["a"]) | Mask() | RemoveHtml()


def test_looking_only_at_suspect_stretches_misses_nothing():
    draw, mask = random.Random(0), Mask()
    parts = [*PHONES, "a.b@example.org", "11010519491231002X", *"0123456789  ()-.+@好，aＡ\u200b"]
    texts = ["".join(draw.choices(parts, k=draw.randint(0, 8))) for _ in range(5000)]
    expected = [mask._text(text).replace("\u200b", "") for text in texts]
    masked = mask.rewrite(pa.array([*texts, None])).to_pylist()
    assert [text and text.replace("\u200b", "") for text in masked] == [*expected, None]


def test_tokens_show_too_little_to_be_masked_later():
    with pytest.raises(SettingError, match="before Segment"):
        from_records(["a"]) | Segment() | Mask()
