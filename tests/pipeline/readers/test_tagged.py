import json

import pytest

from pipeline import InputError, Normalize, RemoveStopwords, Segment, read, score_segmenter

CONLL = '-DOCSTART- -X- O\n\nAda NNP B-PER\nLane NNP I-PER\n" " O\n\n# # O\nYork NNP B-LOC\n'
SENTENCES = [(["Ada", "Lane", '"'], ["B-PER", "I-PER", "O"]), (["#", "York"], ["O", "B-LOC"])]
CONLLU = (
    "# text = can't\n1-2\tcan't" + "\t_" * 8 + "\n"
    "1\tca\tcan\tAUX\tMD\t_\t0\troot\t_\t_\n1.1\tgo\tgo\tVERB\tVB\t_\t_\t_\t_\t_\n"
    "2\tn't\tnot\tPART\tRB\t_\t1\tadvmod\t_\t_\n"
)


def pairs(stream):
    return [(record["tokens"], record["tags"]) for record in stream]


def drop(stream):
    (dropped,) = stream.drops()
    return dropped["line"], dropped["reason"]


@pytest.mark.parametrize(
    "content",
    [
        CONLL,
        CONLL.replace("\n", "\r\n").encode("utf-16"),
        CONLL.replace("\n", " \r").encode("utf-8-sig"),
        CONLL.replace(" ", "   ").replace("\n\n", "\n \n\n").rstrip(),
        CONLL.replace(" ", "\t").replace('"', '""""').replace("\n\n", "\n\t\t\n"),
        CONLL.replace("Ada", "# sent_id = 1\n Ada"),
    ],
)
def test_conll_as_people_save_it(save, content):
    assert pairs(read(save("a.conll", content))) == SENTENCES


def test_sentences_cross_chunk_edges(save, small_chunks):
    small_chunks(chunk=64)
    assert pairs(read(save("a.conll", (CONLL + "\n") * 30))) == SENTENCES * 30


def test_another_column_can_hold_the_tags(save):
    assert pairs(read(save("a.conll", CONLL), label=2))[1] == (["#", "York"], ["#", "NNP"])
    path = save("a.txt", CONLLU)
    assert pairs(read(path, format="conll")) == [(["ca", "n't"], ["AUX", "PART"])]
    chosen = read(path, format="conllu", text="lemma", label="XPOS")
    assert pairs(chosen) == [(["can", "not"], ["MD", "RB"])]
    with pytest.raises(InputError, match=r"no column 'pos'.*upos"):
        list(read(path, format="conllu", label="pos"))


@pytest.mark.parametrize(
    ("last", "reason"),
    [
        ("York NNP", "missing_tag"),
        ("New York NNP B-LOC", "extra_columns"),
        ("York NNP I-LOC", "invalid_tags"),
        ("York NNP LOC", "invalid_tags"),
    ],
)
def test_a_wrong_line_is_named(save, last, reason):
    assert drop(read(save("a.conll", CONLL.replace("York NNP B-LOC", last)))) == (8, reason)


def test_a_conllu_line_without_its_number_is_named(save):
    assert drop(read(save("a.conllu", CONLLU.replace("# text", "text")))) == (1, "missing_tag")


@pytest.mark.parametrize("format", ["conll", "conllu", "tagged", "words", "spans"])
def test_a_blank_file_has_no_records(save, format):
    assert list(read(save("a.txt", "\n \n"), format=format)) == []


def test_an_entity_that_is_left_open_is_named(save):
    stream = read(save("a.bmes", "北 B-LOC\n京 E-LOC\n\n南 B-LOC\n京 M-LOC\n市 O\n"))
    with pytest.warns(match="line 6 .* O cannot follow M-LOC in BMES"):
        assert len(list(stream)) == 1


def test_iob1_is_read_as_bio(save):
    path = save("a.conll", "in O\nAda I-PER\nLane I-PER\nBo B-PER\nYork I-LOC\n\n" * 20)
    assert pairs(read(path))[0][1] == ["O", "B-PER", "I-PER", "B-PER", "B-LOC"]


def test_characters_join_without_spaces(save):
    (record,) = read(save("a.bio", "1 O\n9 O\n年 O\n"))
    assert record["text"] == "19年"


def test_words_with_tags(save):
    lines = "19980101-01-001-001/m  [青禾/ns  大学/n]nt  的/u  １/２/m  [/w  //w  ]/w\n\n好/a 吗\n"
    stream = read(save("a.txt", lines, "gbk"), format="tagged", encoding="gbk")
    assert drop(stream) == (3, "missing_tag")
    with pytest.warns(match="'吗' is not word/tag"):
        (record,) = stream | Normalize() | Segment() | RemoveStopwords()
    assert record["tokens"] == ["青禾", "大学", "的", "1/2", "[", "/", "]"]
    assert record["tags"] == ["ns", "n", "u", "m", "w", "w", "w"]


@pytest.mark.parametrize("line", [" 青禾  大\u3000学 的\t", "青禾/ns 大/a 学/v 的/u"])
def test_gold_words_are_never_cut_again(save, line):
    (record,) = read(save("a.txt", line), format="words") | Segment()
    assert (record["text"], record["tokens"]) == ("青禾大学的", ["青禾", "大", "学", "的"])
    assert "tags" not in record


def test_gold_words_may_be_tagged_characters(save):
    path = save("gold.bmes", "我 S\n喜 B\n欢 E\n")
    assert score_segmenter(lambda text: ["我", "喜欢"], path)["f1"] == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"label": [[3, 5, "LOC"], [5, 9, "ORG"]]},
        {"entities": [[5, 10, "ORG"], [3, 5, "LOC"], [3, 5, "LOC"]]},
        {"spans": [{"start": 3, "end": 5, "label": "LOC"}, {"start": 5, "end": 9, "type": "ORG"}]},
        {"label": {"LOC": {"北京": [[3, 4]]}, "ORG": {"Mill": [[5, 8]]}}},
    ],
)
@pytest.mark.parametrize("as_array", [False, True])
def test_spans_in_their_usual_shapes(save, fields, as_array):
    value = {"text": "😀 去北京Mill now"} | fields
    content = json.dumps([value], indent=2) if as_array else json.dumps(value)
    (record,) = read(save("a.json", content), format="spans")
    assert record["text"] == value["text"]
    assert record["tokens"] == ["😀", "去", "北", "京", "Mill", "now"]
    assert record["tags"] == ["O", "O", "B-LOC", "I-LOC", "B-ORG", "O"]


def test_a_span_may_end_inside_a_word(save):
    path = save(
        "a.jsonl", '{"body": "Yorkers", "found": [[0, 4, "LOC"]]}\n{"body": "x", "found": []}'
    )
    with pytest.raises(InputError, match=r"fields are: body, found. Name one with --text"):
        list(read(path, format="spans"))
    stream = read(path, format="spans", text="body", label="found")
    assert pairs(stream) == [(["York", "ers"], ["B-LOC", "O"]), (["x"], ["O"])]


@pytest.mark.parametrize(
    "spans",
    [
        [[0, 3, "A"], [2, 4, "B"]],
        [[2, 9, "A"]],
        [[-2, 4, "A"]],
        [[0, 2]],
        [[4, 5, "A"]],
        [{"start": 0, "end": 2}],
        [{"start": 0, "end": 2, "label": "A", "text": "cd"}],
        "A",
    ],
)
def test_wrong_spans_are_named(save, spans):
    lines = [json.dumps({"text": "abcd\u200b", "spans": each}) for each in ([], spans)]
    assert drop(read(save("a.jsonl", "\n".join(lines)), format="spans")) == (2, "invalid_spans")


def test_as_is_accepts_invalid_tags(save):
    path = save("odd.conll", "Ann B-PER\nLee I-PER\n\n" * 3 + "in O\nRome I-LOC\n")
    assert [record["tags"] for record in read(path, as_is=True)][3:] == [["O", "I-LOC"]]
    assert [drop["reason"] for drop in read(path).drops()] == ["invalid_tags"]
