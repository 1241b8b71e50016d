import pytest

import trainers
from pipeline import Segment, SettingError, read, score_segmenter
from trainers.supervised.tokens import cut_raw


def test_tokens_end_before_what_normalising_removed():
    def words(texts):
        return [Segment().spans(text) for text in texts.to_pylist()]

    (cut,) = cut_raw(["York\r\nRome \nBath\u200b. cafe\u0301 "], words)
    assert cut.tokens == ["York", "Rome", "Bath", ".", "cafe\u0301"]


def test_labelled_word_tags_spell_words(save):
    path = save("a.bmes", "我 B-r\n们 E-r\n去 S-v\n上 B-ns\n海 E-ns\n")
    assert score_segmenter(lambda text: ["我们", "去", "上海"], path)["f1"] == 1


def test_entities_by_character_are_no_gold_words(save, build):
    with pytest.raises(SettingError, match="not gold words"):
        trainers.train_segmenter(build(read(save("a.bio", "去 O\n上 B-LOC\n海 I-LOC\n"))))


def test_an_index_column_is_no_token(save):
    (record,) = read(save("a.conll", "1\tAda\tB-PER\n2\tleft\tO\n"))
    assert (record["tokens"], record["tags"]) == (["Ada", "left"], ["B-PER", "O"])


@pytest.mark.parametrize("end", ["2.9", "1e999"])
def test_a_span_needs_whole_offsets(save, end):
    path = save("a.jsonl", f'{{"text": "Ada left", "spans": [[0, {end}, "PER"]]}}\n')
    assert [drop["reason"] for drop in read(path, format="spans").drops()] == ["invalid_spans"]
