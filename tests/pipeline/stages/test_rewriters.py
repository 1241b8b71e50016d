import pytest

from pipeline import (
    ConvertChinese,
    CorpusWarning,
    Dedupe,
    Normalize,
    RemoveHtml,
    Segment,
    SettingError,
    SplitSentences,
    from_records,
    read,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<p>一<B>二</B></p><p class='x'>三<br/>四</p>", "一二\n三\n四"),
        ('a<a href="x?a=1&b=>2" download>link</a><!-- <b>no</b> -->', "alink"),
        ("<style>p > a {}</style>x<script>if (a<b) {'</p>'}</script>y", "xy"),
        ("<td>1</td><td>2</td>", "1 2"),
        ("R&amp;D &lt;b&gt; &#22909;&#x597d;&hellip;", "R&D <b> 好好…"),
        ("use the <script> tag", "use the tag"),
    ],
)
def test_html_is_removed(column, text, expected):
    assert column(from_records([text]) | RemoveHtml()) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        *("a < b", "a<b and c>d", "List<String>\n\n<unk> <3", "?a=1&copy=2 &copyright; AT&T"),
        *("<!--" * 50_000, "<a x=" * 50_000, '<a x="' + '"' * 50_001, "<script " * 50_000),
    ],
    ids=lambda text: text[:12],
)
def test_what_only_looks_like_html_stays(column, text):
    assert column(from_records([text]) | RemoveHtml()) == [text]


def test_conversion_is_per_source(save, column):
    paths = [save("cn/a.txt", "他叫王乾"), save("tw/b.txt", "圖書館"), save("cn/c.txt", "乾杯")]
    assert column(read(paths) | ConvertChinese(sources="tw/*")) == ["他叫王乾", "图书馆", "乾杯"]
    assert column(read(paths[1]) | ConvertChinese() | ConvertChinese("s2t")) == ["圖書館"]
    with pytest.warns(CorpusWarning, match="No input is named like 'hk/"):
        read(paths) | ConvertChinese(sources="hk/*")


def test_dictionary_entries_are_converted_with_the_text(column):
    stream = from_records(["去青禾小館"]) | ConvertChinese() | Segment(user_dict=["青禾小館 900"])
    assert column(stream, "tokens") == [["去", "青禾小馆"]]


@pytest.mark.parametrize(
    "sentences",
    [
        ["今天下雨。", "明天呢？！", "他说：“不去了。”", "然后走了……真的。"],
        ["好吃!", "下次再来?", "（未完。）", "续"],
        ['他说"好。"', "走了。", '"真的吗？"'],
        ["“来吧！”，他说。", "增长3.5%。"],
        [
            "Dr. Lee paid $3.50 in the U.S. on Jan. 5. ",
            "J. K. Lee did not!  ",
            '"Why?" he asked. ',
            "Ok",
        ],
        ["See example.org/a?b=1, e.g. this one... or not. ", "(It works.) ", "Good."],
        ["A title\n", "A wrapped\nline ends here.\n\n", "lower case starts one too."],
        ["   "],
    ],
)
def test_sentences(column, sentences):
    stream = from_records(["".join(sentences)]) | SplitSentences()
    assert column(stream) == [sentence.strip() for sentence in sentences]


def test_sentences_keep_their_place_and_the_books_add_up(tmp_path):
    rows = [{"text": "一。二。三。", "label": "x"}, {"text": "四。二。", "label": "x"}]
    corpus = (from_records(rows) | Normalize() | SplitSentences() | Dedupe()).write(tmp_path / "c")
    assert [(r["record"], r["sentence"], r["label"]) for r in corpus][2:] == [
        (1, 3, "x"),
        (2, 1, "x"),
    ]
    counts = corpus.counts
    assert (counts.read, counts.added, counts.kept, counts.dropped) == (2, 3, 4, {"duplicate": 1})
    with pytest.raises(SettingError, match="target"):
        list(from_records([{"text": "a", "target": "b"}]) | SplitSentences())
