import json
import random
import warnings

import pytest

from pipeline import CorpusWarning, InputError, limits, read

OBJECTS = [{"id": 1, "text": "第一条"}, {"id": 2, "text": 'a "second" one\\'}, {"text": "[3], {4}"}]
TEXTS = [item["text"] for item in OBJECTS]


@pytest.fixture(autouse=True, params=[0, 1 << 20], ids=["as large files", "as tiny files"])
def both_parsers(request, monkeypatch):
    monkeypatch.setattr("pipeline.readers.json.TINY_BYTES", request.param)


def as_lines(values, **options):
    return "".join(json.dumps(value, **options) + "\n" for value in values)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize(
    "content",
    [
        as_lines(OBJECTS),
        "\ufeff" + as_lines(OBJECTS, ensure_ascii=False).replace("\n", "\r\n\r\n"),
        as_lines(OBJECTS, indent=2),
        as_lines(TEXTS),
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=2),
        json.dumps(TEXTS),
        json.dumps({"version": 2, "data": OBJECTS, "more": [1]}),
        json.dumps({"data": OBJECTS}, indent=1),
        as_lines({"Text": text} for text in TEXTS),
    ],
)
def test_the_content_decides_the_shape(save, column, name, content):
    assert column(read(save(name, content))) == TEXTS


def test_a_path_fans_out_over_lists(save):
    articles = [
        {"title": "A", "paragraphs": [{"context": "one"}, {"context": "two"}]},
        {"title": "B", "paragraphs": [{"context": "three"}]},
    ]
    path = save("a.json", json.dumps({"data": articles}))
    stream = read(path, text="data.paragraphs.context", label="data.title")
    assert [(r["text"], r["label"]) for r in stream] == [("one", "A"), ("two", "A"), ("three", "B")]
    with pytest.raises(InputError, match=r"no field 'data\.context'.*data\.paragraphs\.context"):
        list(read(path, text="data.context"))


def test_labels_have_one_spelling_and_unused_fields_do_not_matter(save, column):
    content = (
        '{"text": "a", "label": 1, "x": 1}\n{"text": "b", "label": "1", "x": "one"}\n'
        '{"text": "c", "label": null, "x": NaN}\n{"text": "d", "label": 1.0, "x": [1e999]}\n'
    )
    assert column(read(save("a.jsonl", content), label="label"), "label") == ["1", "1", None, "1"]


@pytest.mark.parametrize("first", [False, True])
def test_a_broken_line_is_logged_and_half_an_emoji_repaired(save, column, first):
    lines = ['{"text": "好\\ud83d"}', '{"text": "last"}']
    lines.insert(0 if first else 1, '{"text": "cut of')
    stream = read(save("a.jsonl", "\n".join(lines)))
    with pytest.warns(CorpusWarning, match="is not JSON"):
        assert column(stream) == ["好\ufffd", "last"]
    assert [(d["line"], d["reason"], d["text"]) for d in stream.drops()] == [
        (1 if first else 2, "invalid_json", '{"text": "cut of')
    ]


def test_a_record_without_text_is_counted(save, column):
    stream = read(save("a.jsonl", as_lines([{"text": "a"}, {"text": None}, {}, {"text": 12}])))
    assert column(stream) == ["a", "12"]
    assert stream.counts.dropped == {"missing_text": 2}


@pytest.mark.parametrize("shape", ["lines", "array", "indented", "wrapped"])
@pytest.mark.parametrize("seed", range(4))
def test_random_documents_equal_the_json_module(save, small_chunks, shape, seed):
    draw = random.Random(seed)
    small_chunks(draw.choice([13, 64, 300]))
    pieces = ['"', "\\", "]", "[", "{", "}", ",", ":", "\n", "\t", "好", "😀", "data", "text", "/"]

    def string():
        return "".join(draw.choices(pieces, k=draw.randint(1, 8)))

    def record():
        fields = [("text", string()), ("label", f"<{string()}>"), ("x", [{"text": string()}, 1.5])]
        return dict(draw.sample(fields, 3))

    values, escape = [record() for _ in range(50)], {"ensure_ascii": seed % 2 == 0}
    content = {
        "lines": as_lines(values, **escape),
        "array": json.dumps(values, **escape),
        "indented": json.dumps(values, indent=1, **escape),
        "wrapped": json.dumps({"note": "data", "data": values, "after": [{"text": "no"}]}),
    }[shape]
    prefix = "data." * (shape == "wrapped")
    options = {"text": f"{prefix}text", "label": f"{prefix}label", "encoding": "utf-8"}
    records = read(save("a.json", content), **options)
    assert [(r["text"], r["label"]) for r in records] == [(v["text"], v["label"]) for v in values]


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_one_line_array_is_never_held_whole(save, monkeypatch, column, wrapped):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 1 << 20)
    values = [{"text": f"record number {n} " * 8} for n in range(30_000)]
    path = save("a.json", json.dumps({"data": values} if wrapped else values))
    assert column(read(path)) == column(values)


def test_a_cut_off_array_is_an_error(save):
    with pytest.raises(InputError, match="cut short"):
        list(read(save("a.json", json.dumps(OBJECTS)[:-8])))


def test_nesting_past_the_limit(save, column):
    deep = '{"text": "deep", "x": ' + "[" * 100_000 + "]" * 100_000 + "}"
    with pytest.raises(InputError, match="nested past the limit"):
        list(read(save("a.json", f"[{deep}]")))
    stream = read(save("a.jsonl", f'{{"text": "flat"}}\n{deep}\n'))
    assert column(stream.drops(), "reason") == ["too_deep"]


@pytest.mark.parametrize(
    "odd",
    [
        *('{"text": "a"}{"text": "b"}', '{"text": "a", "text": "b"}', '{"text": "\\udc00"}'),
        *('{"text": "a", "label": 1.0}', '{"text": "a", "label": 99999999999999999999}'),
        *('{"text": "a\tb"}', '{"text": "a\\u0000"}', '{"text": "a", "x": 01}', '{"text": "a",}'),
        *('{"text": "a", "x": Inf}', '{"text": "a", "x": tru}', '{"text": "a", "x": [1,,]}'),
        '{"text": "a", "x": "\udcff"}',
    ],
)
def test_both_parsers_treat_an_odd_record_alike(save, monkeypatch, odd):
    content = '{"text": "plain", "label": 1}\n' * 1000 + odd
    stream = read(save("a.jsonl", content.encode(errors="surrogateescape")), label="label")
    with warnings.catch_warnings(action="ignore"):
        by_arrow = list(stream), list(stream.drops())
        monkeypatch.setattr("pipeline.readers.json.flat_schema", lambda *_: None)
        assert (list(stream), list(stream.drops())) == by_arrow


@pytest.mark.parametrize("dump", [as_lines, json.dumps, lambda books: as_lines(books[:1])])
def test_records_larger_than_the_sample(save, column, dump):
    books = [{"authors": ["Jane Doe"], "content": f"Chapter {n}. " * 120_000} for n in range(3)]
    content = dump(books)
    found = column(read(save("a.json", content), text="content"))
    assert found == column(books, "content")[: content.count("authors")]
    books = [{"authors": book["authors"], "text": book["content"]} for book in books]
    assert column(read(save("a.json", dump(books)))) == found


@pytest.mark.parametrize("rows", [2, 60_000])
def test_a_second_list_is_not_passed_over(save, rows):
    document = {"train": [{"text": "a training text"}] * rows, "test": [{"text": "a test"}] * 2}
    path = save("a.json", json.dumps(document))
    with pytest.raises(InputError, match="--text"):
        list(read(path))
    assert [len(list(read(path, text=f"{key}.text"))) for key in document] == [rows, 2]


@pytest.mark.parametrize(
    "document",
    [
        {"title": "my data set", "reviews": [{"content": "good"}, {"content": "bad"}]},
        {"description": "my data set of things", "data": ["aa", "bb", "cc"]},
    ],
)
def test_a_documents_own_title_does_not_stand_for_its_records(save, document):
    with pytest.raises(InputError, match="Cannot tell which field"):
        list(read(save("a.json", json.dumps(document))))


@pytest.mark.parametrize(
    ("document", "label"),
    [
        ({"id0": {"text": "a b", "label": "x"}, "id1": {"text": "c", "label": "y"}}, "*.label"),
        ({"text": {"0": "a b", "1": "c"}, "label": {"0": "x", "1": "y"}}, "label"),
        ({"text": ["a b", "c"], "label": ["x", "y"]}, "label"),
    ],
)
def test_records_by_id_or_by_column(save, document, label):
    records = read(save("a.json", json.dumps(document)), label=label)
    assert [(r["text"], r["label"]) for r in records] == [("a b", "x"), ("c", "y")]


def test_a_long_id_keeps_its_digits(save, column):
    path = save("a.jsonl", as_lines([{"text": "a", "id": 10**29 + 1}] * 2))
    assert column(read(path, keep="id"), "id") == [str(10**29 + 1)] * 2
