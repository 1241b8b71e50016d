import pytest

from pipeline import InputError, Normalize, RemoveStopwords, Segment, SettingError, from_records


def terms(text, **settings):
    (record,) = from_records([text]) | Normalize() | Segment() | RemoveStopwords(**settings)
    return record["terms"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我不喜欢", ["不", "喜欢"]),
        ("我喜欢", ["喜欢"]),
        ("not worth it", ["not", "worth"]),
        ("THE mill isn’t, and never was!", ["mill", "isn’t", "never"]),
        ("的了……", []),
    ],
)
def test_negations_stay(text, expected):
    assert terms(text) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_a_list_as_users_save_it(save, encoding):
    path = save("stop.txt", "喜欢 \r\n\r\n  ＯＫ\r\n天气\r\n", encoding)
    assert terms("我喜欢天气ok好", words=path) == ["我", "好"]
    assert terms("我喜欢天气ok好", extra=path) == ["好"]


def test_tokens_are_untouched_and_punctuation_can_stay():
    (record,) = from_records(["the mill!"]) | Segment() | RemoveStopwords(punctuation=False)
    assert (record["tokens"], record["terms"]) == (["the", "mill", "!"], ["mill", "!"])


def test_a_wrong_order_fails_before_reading():
    with pytest.raises(SettingError, match=r"Put Segment\(\) before it"):
        from_records(["text"]) | RemoveStopwords()


def test_a_files_name_in_a_list_is_that_file(save):
    lists = [str(save("stop.txt", "天气\nreadme.txt")), str(save("cn_stopwords", "喜欢"))]
    assert terms("我喜欢天气好", extra=[*lists, "and/or"]) == ["好"]
    with pytest.raises(InputError, match="does not exist"):
        RemoveStopwords(["missing.txt"])
