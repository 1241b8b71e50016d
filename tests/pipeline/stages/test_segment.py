import pickle
import random
import sys
from importlib import import_module

import pyarrow as pa
import pytest

from pipeline import Normalize, Segment, SettingError, from_records, read, score_segmenter
from pipeline.stages.segment.lexicon import jieba_file, private_jieba


def own_jieba():
    return private_jieba([])[0]


def visible(tokens):
    return [token for token in tokens if token.strip()]


@pytest.fixture(scope="module")
def jieba():
    return own_jieba()


@pytest.fixture(scope="module")
def texts(samples):
    """Real sentences, and seeded heaps of dictionary words, loose characters and signs."""
    draw = random.Random(0)
    words = jieba_file("dict.txt").read_text("utf-8").split()[::3]
    signs = [*"的了是王李小明 \n\r\t，。.%+#&_-/aZ019é㐀𠮷😀", "3.14", "C++", "T恤", "\r\n"]

    def part():
        word = draw.choice(words)
        return draw.choice([word, word, word[0], draw.choice(signs), draw.choice(signs)])

    heaps = ["".join(part() for _ in range(draw.randint(0, 25))) for _ in range(2000)]
    real = [record["text"] for record in read(samples / "news_zh.txt", samples / "story_en.txt")]
    return [*real, *heaps, "".join(real), "中华人民共和国" * 400, "龘" * 3000]


def test_jieba_mode_equals_jieba(jieba, texts):
    expected = [visible(jieba.lcut(text)) for text in texts]
    assert Segment("jieba").cut_batch(texts).to_pylist() == expected
    assert [Segment("jieba").cut(text) for text in texts[:300]] == expected[:300]


def test_a_user_dictionary_acts_as_in_jieba(texts):
    entries = ["青禾市", "公交线路 5", "气象部门 100000 n", "市民表示", "天气转晴 nz"]
    jieba = own_jieba()
    jieba.load_userdict(entries)
    expected = [visible(jieba.lcut(text)) for text in texts[:300]]
    assert Segment("jieba", entries).cut_batch(texts[:300]).to_pylist() == expected


def test_mixed_makes_jiebas_cuts_in_chinese(jieba, texts):
    chinese = ["".join(c for c in text if "一" <= c <= "龥" or c in "，。") for text in texts]
    assert Segment().cut_batch(chinese).to_pylist() == [jieba.lcut(text) for text in chinese]


@pytest.mark.parametrize("method", ["mixed", "jieba", "whitespace", "char", "bidirectional"])
def test_no_character_is_lost_and_spans_fit(texts, method):
    segment = Segment(method)
    for text, tokens in zip(texts, segment.cut_batch(texts).to_pylist(), strict=True):
        assert "".join(tokens) == "".join(text.split())
    for text in texts[::20]:
        assert [text[a:b] for a, b in segment.spans(text)] == segment.cut(text)


def test_plain_methods(texts):
    assert Segment("whitespace").cut_batch(texts).to_pylist() == [text.split() for text in texts]
    assert Segment("char").cut("a 好𠮷") == ["a", "好", "𠮷"]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Zoë's résumé isn't here", "Zoë's résumé isn't here"),
        ("见https://example.org/a?b=7或写信", "见 https://example.org/a?b=7 或 写信"),
        ("(see www.example.org/a_(b)).", "( see www.example.org/a_(b) ) ."),
        ("写给a.b+c@example.org。", "写给 a.b+c@example.org 。"),
        ("赞👍🏽👨‍👩‍👧", "赞 👍🏽 👨‍👩‍👧"),
        ("🇨🇳🇬🇧", "🇨🇳 🇬🇧"),
        ("1,000.5元和COVID-19", "1,000.5 元 和 COVID-19"),
        ("It ended.Next, 3-4", "It ended . Next , 3 - 4"),
        ("买T恤", "买 T恤"),
    ],
)
def test_mixed_keeps_units_whole(text, tokens):
    assert Segment().cut(text) == tokens.split()


def test_dictionary_words_of_any_script():
    words = ["Blue Fox咖啡", "*ST青禾", "[捂脸]", "安娜·林", "𠮷祥楼"]
    segment = Segment(user_dict=[*words, "ai 1000000"])
    assert [segment.cut(f"去{word}吧") for word in words] == [["去", word, "吧"] for word in words]
    assert segment.cut("send email again") == ["send", "email", "again"]


def test_entries_are_normalised_as_the_text_is(save):
    path = save("words.txt", " Ｘ光机器人 900 n \r\n\r\niPhone手机 900\r\n青禾小馆 900\r\n", "gbk")
    stream = from_records(["X光机器人和IPHONE手机在青禾小馆"]) | Normalize(lowercase=True)
    (record,) = stream | Segment(user_dict=path)
    assert record["tokens"] == ["x光机器人", "和", "iphone手机", "在", "青禾小馆"]


def test_segmenters_affect_neither_each_other_nor_jieba(jieba):
    text, before = "今天天气不错", Segment().cut("今天天气不错")
    assert Segment(user_dict=["今天天气 0", "天气不错 90000"]).cut(text) == ["今天", "天气不错"]
    assert Segment().cut(text) == before == jieba.lcut(text)
    assert not sys.modules["jieba.finalseg"].Force_Split_Words


@pytest.mark.parametrize("text", ["a@example.org" + "." * 5000, "的" * 200_000, "a." * 100_000])
def test_long_repeats_are_cut_whole(text):
    assert "".join(Segment().cut(text)) == text


def test_arrow_input_with_nulls_and_slices():
    texts = pa.chunked_array([["skip", "你好"], [None, "", "a b"]], pa.large_string())[1:]
    assert Segment().cut_batch(texts).to_pylist() == [["你好"], [], [], ["a", "b"]]
    assert Segment().cut_batch([]).to_pylist() == []


def test_a_used_segmenter_can_be_sent_to_another_process():
    segment = Segment(user_dict=["青禾小馆 900"])
    tokens = segment.cut("去青禾小馆")
    assert len(pickle.dumps(segment)) < 10_000
    assert pickle.loads(pickle.dumps(segment)).cut("去青禾小馆") == tokens == ["去", "青禾小馆"]


def test_an_unknown_method_lists_the_choices():
    with pytest.raises(SettingError, match=r"mixed, .* jieba"):
        Segment("jeiba")


@pytest.mark.parametrize(
    ("method", "reference"),
    [
        ("frequency", lambda jieba, text: jieba.lcut(text, HMM=False)),
        ("full", lambda jieba, text: jieba.lcut(text, cut_all=True)),
        ("search", lambda jieba, text: jieba.lcut_for_search(text)),
    ],
)
def test_jiebas_other_modes(jieba, texts, method, reference):
    texts = [*texts, "aC++b AT&T和IP地址x", "，" * 3000]
    expected = [visible(reference(jieba, text)) for text in texts]
    assert Segment(method).cut_batch(texts).to_pylist() == expected


def test_more_tokens_than_bytes():
    words = [f"{'哈' * size} 9" for size in range(2, 12)]
    assert len(Segment("full", words).cut("哈" * 20)) == sum(range(10, 20))


def test_posseg_equals_jiebas(texts):
    jieba = private_jieba([])[0]
    jieba.add_word("青禾市", 900, "ns")
    tagger = import_module("jieba.posseg").POSTokenizer(jieba)
    chosen = texts[:6] + texts[70:72]
    records = from_records(chosen) | Segment("posseg", ["青禾市 900 ns"])
    for text, record in zip(chosen, records, strict=True):
        pairs = [tuple(pair) for pair in tagger.cut(text) if pair.word.strip()]
        assert list(zip(record["tokens"], record["tags"], strict=True)) == pairs


def test_maximum_matching_equals_a_plain_reference(jieba, texts):
    def match(text, backward):
        words = []
        while text:
            parts = (text[-n:] if backward else text[:n] for n in range(16, 0, -1))
            word = next(part for part in parts if len(part) == 1 or jieba.FREQ.get(part))
            words.append(word)
            text = text[: -len(word)] if backward else text[len(word) :]
        return words[::-1] if backward else words

    clauses = ["".join(c for c in text if "一" <= c <= "龥") for text in texts[:600]]
    forward, backward = ([match(text, side) for text in clauses] for side in (False, True))
    both = [
        min(pair, key=lambda words: (len(words), sum(len(word) == 1 for word in words)))
        for pair in zip(backward, forward, strict=True)
    ]
    assert forward != both != backward
    for method, expected in {
        "forward": forward,
        "backward": backward,
        "bidirectional": both,
    }.items():
        assert Segment(method).cut_batch(clauses).to_pylist() == expected


@pytest.mark.parametrize(
    "gold", ["我们  去  公园\r\n\r\n好 ！", "我们/r 去/v 公园/n\n[好/a ！/w]nt"]
)
def test_scores_against_gold_words(save, gold):
    path = save("gold.txt", gold)
    scores = {"precision": 3 / 7, "recall": 3 / 5, "f1": 0.5, "words": 5}
    assert score_segmenter(list, path) == score_segmenter(Segment("char"), path) == scores
    assert score_segmenter(Segment(), path)["f1"] == 1
    with pytest.raises(SettingError, match="each character once"):
        score_segmenter(lambda text: [text, text], path)
