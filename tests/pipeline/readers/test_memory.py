import datasets
import pandas as pd
import pyarrow as pa
import pytest

from pipeline import InputError, Segment, from_records

ROWS = [{"text": "第一条", "label": 1}, {"text": "second", "label": 0}]


@pytest.mark.parametrize(
    "make",
    [
        list,
        iter,
        pd.DataFrame,
        pa.Table.from_pylist,
        pa.RecordBatch.from_pylist,
        lambda rows: pa.Table.from_pylist(rows).to_reader(),
        datasets.Dataset.from_list,
        lambda rows: datasets.Dataset.from_list(rows[::-1]).select([1, 0]),
        lambda rows: datasets.Dataset.from_list(rows).to_iterable_dataset(),
    ],
)
def test_every_kind_of_table(make):
    records = [(r["record"], r["text"], r["label"]) for r in from_records(make(ROWS))]
    assert records == [(1, "第一条", "1"), (2, "second", "0")]


@pytest.mark.parametrize("make", [list, tuple, pd.Series, pa.array])
def test_plain_texts_with_a_gap(column, make):
    stream = from_records(make(["one", None, "two"]))
    assert column(stream) == ["one", "two"]
    assert stream.counts.dropped == {"missing_text": 1}


def test_strings_and_dictionaries_mix():
    records = from_records(["a text", {"text": "another", "label": "x"}])
    assert [(r["text"], r["label"]) for r in records] == [("a text", None), ("another", "x")]


def test_a_frame_with_gaps_and_mixed_types():
    frame = pd.DataFrame({"review": ["good food", float("nan"), 12], "label": [1, 2, None]})
    records = from_records(frame, text="review")
    assert [(r["text"], r["label"]) for r in records] == [("good food", "1"), ("12", None)]


def test_a_late_label_is_not_lost(column):
    rows = [{"text": f"text {n}"} for n in range(1500)] + [{"text": "last", "label": "x"}]
    assert column(from_records(rows), "label")[-1] == "x"
    with pytest.raises(InputError, match="Pass label='label'"):
        list(from_records(iter(rows)))
    assert column(from_records(iter(rows), label="label"), "label")[-1] == "x"


def test_given_tokens_are_not_cut_again():
    row = {"text": "北京大学", "tokens": ["北京", "大学"], "tags": ["B", "I"]}
    (record,) = from_records([row]) | Segment()
    assert row.items() <= record.items()


def test_a_reused_dictionary_is_copied(column):
    def rows(row={}):  # noqa: B006
        for number in range(1500):
            row["text"] = f"text {number}"
            yield row

    assert column(from_records(rows())) == [f"text {number}" for number in range(1500)]


def test_a_used_up_iterator_is_an_error():
    stream = from_records(iter(["one"]))
    assert len(list(stream)) == 1
    with pytest.raises(InputError, match="used up"):
        list(stream)


@pytest.mark.parametrize("data", ["one text", {"text": "one"}, 7, [1, 2]])
def test_what_is_no_list_of_records(data):
    with pytest.raises(InputError):
        list(from_records(data))


def test_tokens_are_given_for_all_or_none():
    with pytest.raises(InputError, match="Some records give tokens"):
        list(from_records([{"text": "a", "tokens": ["a"]}, {"text": "c d"}]))


def test_a_list_of_strings_is_the_same_input_as_their_tuple(small_chunks, random_lines):
    small_chunks(chunk=700)
    for count in range(1, 40):
        lines = random_lines(count, seed=count)
        one, other = (from_records(kind(lines)).sources[0] for kind in (list, tuple))
        assert one.digest() == other.digest()
        assert [piece.size for piece in one.pieces({})] == [p.size for p in other.pieces({})]
