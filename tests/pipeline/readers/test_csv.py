import csv
import io
import random

import pytest

from pipeline import CorpusWarning, InputError, read

ROWS = [("很好吃，下次再来", "pos"), ('He said "no", twice', "neg"), ("two\nlines", "pos")]


def written(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def pairs(stream):
    return [(record["text"], record["label"]) for record in stream]


@pytest.mark.parametrize(
    "content",
    [
        written([("text", "label"), *ROWS]),
        "\ufeff" + written([("text", "label"), *ROWS], quoting=csv.QUOTE_ALL),
        written([("Text ", " LABEL"), *ROWS]),
        written([("text", "label"), *ROWS], delimiter=";"),
        written([("text", "label"), *ROWS], delimiter="\t"),
        written([("text", "label"), *ROWS], delimiter="|", lineterminator="\n"),
        "sep=;\r\n" + written([("text", "label"), *ROWS], delimiter=";"),
        written([("Reviews of May",), (), ("text", "label"), *ROWS]),
        written([("Reviews of May", ""), ("", ""), ("text", "label"), *ROWS]),
        written([("text", "label"), (), ROWS[0], ("", ""), *ROWS[1:], (), ("", "")]),
        written([("label", "id", "text"), *((label, 7, text) for text, label in ROWS)]),
        written([("text", "label", "", ""), *((*row, "", "") for row in ROWS)]),
        written([("", "text", "label"), *((n, *row) for n, row in enumerate(ROWS))]),
    ],
)
def test_spreadsheet_forms_equal_the_clean_file(save, content):
    assert pairs(read(save("a.csv", content), label="label")) == ROWS


def test_no_header(save):
    path = save("a.csv", written(ROWS))
    assert pairs(read(path, text=1, label=2)) == ROWS
    assert pairs(read(path, text=1, label=2, header=False)) == ROWS


@pytest.mark.parametrize("first", [("好吃", "NaN"), ("词汇阅读是考研复习的关键", "n/a")])
def test_an_odd_first_row_is_not_taken_for_a_header(save, first):
    rows = [first, *((f"第{n}条新闻的标题", str(n % 3)) for n in range(20))]
    assert pairs(read(save("a.csv", written(rows)), text=1, label=2)) == rows


def test_an_unclear_first_row_is_asked_about(save, column):
    path = save("a.csv", "cat,animal\ndog,beast\nrose,plant\n")
    with pytest.raises(InputError, match="--header or --no-header"):
        list(read(path, text=1))
    assert column(read(path, text=1, header=True)) == ["dog", "rose"]


def test_the_only_plausible_text_column_is_found(save, column):
    path = save("a.csv", "id,stars,评语\n1,5,味道很好\n2,1,太咸了\n")
    assert column(read(path)) == ["味道很好", "太咸了"]


def test_an_unclear_text_column_lists_the_choices(save):
    path = save("a.csv", "title,body\nGood kettle,It boils fast\nBad lid,It broke at once\n")
    with pytest.raises(InputError, match=r"title, body.*--text"):
        list(read(path))
    with pytest.raises(InputError, match=r"no field 'review'.*title, body"):
        list(read(path, text="review"))


def test_several_texts_and_kept_columns(save):
    path = save("a.csv", "title,body,source,id\nGood,It boils,shop,007\n,Only a body,web,8\n")
    records = list(read(path, text=["title", "body"], keep=["id", "source"]))
    assert [(r["text"], r["id"], r["input_source"]) for r in records] == [
        ("Good\nIt boils", "007", "shop"),
        ("Only a body", "8", "web"),
    ]


def test_cells_stay_text(save):
    rows = [("null", "NA"), ("NA", "null"), ("007", "007")]
    assert pairs(read(save("a.csv", written([("text", "label"), *rows])), label="label")) == rows


def test_one_column_keeps_its_commas(save, column):
    path = save("a.csv", 'text\nslow, but good\n"quoted, too"\nplain\n')
    assert column(read(path)) == ["slow, but good", "quoted, too", "plain"]


@pytest.mark.parametrize("seed", range(12))
def test_random_tables_equal_the_csv_module(save, small_chunks, seed):
    draw = random.Random(seed)
    small_chunks(draw.choice([16, 50, 333]))
    pieces = ["a", "好", " ", ",", ";", '"', '""', "\n", "\r\n", "\\", "\t", "word"]
    rows = [
        ["x" + "".join(draw.choices(pieces, k=draw.randint(0, 9))), f"c{n % 3}", str(n)]
        for n in range(80)
    ]
    dialect = {"delimiter": draw.choice(",;\t"), "lineterminator": draw.choice(["\n", "\r\n"])}
    content = written([("text", "label", "id"), *rows], **dialect)
    reader = csv.reader(io.StringIO(content, newline=""), strict=True, **dialect)
    ends = [reader.line_num for _ in reader]
    stream = read(save("a.csv", content), label="label", keep="id", encoding="utf-8")
    for workers in (1, 3):
        records = [r for batch in stream.batches(workers=workers) for r in batch.to_pylist()]
        assert [[r["text"], r["label"], r["id"]] for r in records] == rows
        assert [r["line"] for r in records] == [end + 1 for end in ends[:-1]]


def test_a_long_cell_is_one_record(save, small_chunks):
    small_chunks(4096)
    rows = [("short", "a"), ("长，\n" * 47_000, "b"), ("last", "c")]
    assert pairs(read(save("a.csv", written([("text", "label"), *rows])), label="label")) == rows


@pytest.mark.parametrize("later", ["row", '"quoted, row"'])
def test_an_unclosed_quote_swallows_nothing(save, later):
    content = 'text,label\nfirst,a\n"never closed,b\n' + f"{later},c\n" * 1000
    stream = read(save("a.csv", content), label="label")
    with pytest.warns(CorpusWarning, match="line 3 .* a quote never closes"):
        assert pairs(stream) == [("first", "a")] + [(later.strip('"'), "c")] * 1000
    assert [(d["line"], d["text"]) for d in stream.drops()] == [(3, '"never closed,b')]


def test_tsv_quotes_are_text(save):
    path = save("a.tsv", 'a\t"未完\nb\t第二行\nc\t他说"好\n')
    assert pairs(read(path, text=2, label=1)) == [('"未完', "a"), ("第二行", "b"), ('他说"好', "c")]


def test_ragged_rows_are_logged(save):
    stream = read(save("a.csv", "text,label\ngood,a\nslow, but good,b\nalone\nfine,c\n"))
    assert [(d["line"], d["reason"], d["text"]) for d in stream.drops()] == [
        (3, "wrong_cell_count", "slow, but good,b"),
        (4, "wrong_cell_count", "alone"),
    ]


def test_joined_files_lose_their_second_header(save):
    stream = read(
        save(
            "a.csv",
            written([("text", "label"), *ROWS]) + "\ufeff" + written([("text", "label"), *ROWS]),
        ),
        label="label",
    )
    assert pairs(stream) == ROWS * 2
    assert stream.counts.dropped == {"repeated_header": 1}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (",review", "{n},味道很好{n}"),
        (",type,body", "{n},text,味道很好{n}"),
        ("Review Text,Star Rating (1-5),Recommend?", "味道很好{n},5,yes"),
        ("评论内容,类别", "味道很好{n},好评"),
        ("utterance,intent", "味道很好{n},praise"),
    ],
)
def test_headers_as_people_write_them(save, column, header, row):
    path = save("a.csv", "\n".join([header, *(row.format(n=n) for n in range(20))]))
    assert column(read(path)) == [f"味道很好{n}" for n in range(20)]


@pytest.mark.parametrize(
    "first", ["good,neutral", "Fine,neutral", "词汇阅读是考研复习的关键,about 3", "评论内容,2023年"]
)
def test_a_doubtful_first_row_is_never_lost(save, first):
    labels = "xy" if "neutral" in first else "12"
    rows = [f"物流很快{n},{labels[n % 2]}" for n in range(8)]
    with pytest.raises(InputError, match="--header or --no-header"):
        list(read(save("a.csv", "\n".join([first, *rows])), text=1))


@pytest.mark.parametrize("chunk", [50, 1 << 20])
def test_a_stray_quote_far_below_closes_nothing(save, small_chunks, column, chunk):
    small_chunks(chunk)
    texts = [*(f"row {n}" for n in range(30)), '屏幕5"', "ok"]
    content = "\n".join(["id,text", '0,"未完', *(f"1,{text}" for text in texts)])
    stream = read(save("a.csv", content), encoding="utf-8")
    with pytest.warns(CorpusWarning, match="line 2 .* a quote never closes"):
        assert column(stream) == texts


@pytest.mark.parametrize(
    "rows", [[("label", "text"), ("a", "one\ntwo")], [("text",), ("one\ntwo",)]]
)
def test_a_tsv_with_a_quoted_last_cell(save, column, rows):
    assert column(read(save("a.tsv", written(rows, delimiter="\t")))) == ["one\ntwo"]


def test_a_text_column_that_starts_empty_is_still_the_text(save, column):
    path = save("a.csv", "product,review\n" + "kettle,\n" * 250 + "kettle,It boils\n")
    assert column(read(path))[-1] == "It boils"
