import pytest

from pipeline import (
    CorpusWarning,
    Dedupe,
    Filter,
    InputError,
    Map,
    RemoveStopwords,
    Segment,
    SettingError,
    from_records,
)


def test_map_and_filter(column):
    stream = (
        from_records(["a b", "c", "d e f"])
        | Map(lambda record: record["text"].upper())
        | Segment()
        | Map(lambda record: {"size": len(record["tokens"])})
        | Filter(lambda size: size > 1, on="size", reason="short")
        | Map(lambda tokens: tokens[::-1], on="tokens")
    )
    assert [(r["tokens"], r["size"]) for r in stream] == [(["B", "A"], 2), (["F", "E", "D"], 3)]
    assert [(d["record"], d["stage"], d["reason"]) for d in stream.drops()] == [
        (2, "filter", "short")
    ]


def test_map_cannot_drop_in_silence():
    with pytest.raises(InputError, match="use Filter"):
        list(from_records(["a"]) | Map(lambda record: None))


def test_an_error_in_a_function_names_the_record():
    with pytest.raises(ZeroDivisionError) as caught:
        list(from_records(["1", "0"]) | Filter(lambda text: 1 / int(text), on="text"))
    assert "line 2 of records" in caught.value.__notes__[0]


def test_a_plain_function_is_no_stage():
    with pytest.raises(SettingError, match=r"Map\(...\) or Filter"):
        from_records(["a"]) | str.upper
    with pytest.raises(SettingError, match="with its parentheses"):
        from_records(["a"]) | Dedupe


def test_dropping_nearly_everything_warns():
    with pytest.warns(CorpusWarning, match="filter dropped 19 of 20"):
        list(from_records(list("abcdefghijklmnopqrst")) | Filter(lambda r: r["text"] == "a"))


def odd_ones_twice(records):
    for record in records:
        if record["record"] % 2:
            yield record
            yield record | {"text": record["text"] + "!"}


def backwards(records):
    yield from reversed(list(records))


def first_ten(records):
    for _, record in zip(range(10), records, strict=False):
        yield record


def words(records):
    for record in records:
        yield from record["text"].split()


@pytest.mark.parametrize("generator", [odd_ones_twice, backwards, first_ten, words])
@pytest.mark.filterwarnings("ignore::pipeline.CorpusWarning")
def test_a_generator_sees_the_whole_stream_and_the_books_add_up(
    tmp_path, small_chunks, random_lines, column, generator
):
    small_chunks(2000)
    lines = random_lines(200, repeats=0)
    outputs = list(generator(iter(from_records(lines))))
    expected = [output if isinstance(output, str) else output["text"] for output in outputs]
    stream = from_records(lines) | generator | Segment() | RemoveStopwords()
    corpus = stream.write(tmp_path / "corpus")
    assert column(stream) == column(corpus) == expected
    counts = corpus.counts
    assert counts == stream.counts
    assert counts.read + counts.added == counts.kept + sum(counts.dropped.values())
    lost = set(range(1, 201)) - set(column(corpus, "record"))
    assert sorted(column(corpus.drops(), "record")) == sorted(lost)


def test_map_can_take_a_field_out():
    def without_secret(record):
        del record["secret"]
        return record

    (record,) = from_records([{"text": "a", "secret": "s"}], keep="secret") | Map(without_secret)
    assert "secret" not in record


def test_bare_texts_that_were_held_back_get_no_wrong_label():
    def in_order(records):
        yield from sorted(record["text"] for record in records)

    with pytest.raises(InputError, match="label cannot be told"):
        list(from_records([{"text": "b", "label": "x"}, {"text": "a", "label": "y"}]) | in_order)
