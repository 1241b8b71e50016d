import pytest

from pipeline import CorpusWarning, Normalize, RemoveStopwords, Segment, read

SOGOU = """<doc>
<url>http://example.org/?a=1&b=2</url>
<docno>1</docno>
<contenttitle>甲 & 乙</contenttitle>
<content>正文 a < b &amp; c</content>
</doc>
<doc>
<url>http://example.org/2</url>
<contenttitle>空</contenttitle>
<content></content>
</doc>
"""
WIKI = """<doc id="1" url="http://example.org/1" title="The "Mill"">
Mill

A mill grinds <grain>.
</doc>
<doc id="2" url="http://example.org/2" title="River">
River
</doc>
"""
PAGE = """<!doctype html><html><head><title> A  page </title><style>p {color: red}</style></head>
<body><h1>标题</h1><script>alert(1)</script><p>one <b>bold</b>
word &amp; more<br>next</p><table><tr><td>a</td><td>b</td></tr></table></body></html>"""


@pytest.mark.parametrize("chunk", [20, 1 << 20])
def test_sogou(save, small_chunks, chunk):
    small_chunks(chunk)
    stream = read(save("news.dat", SOGOU, "gb18030"), encoding="gb18030") | Normalize()
    (record,) = stream
    assert (record["text"], record["title"]) == ("正文 a < b & c", "甲 & 乙")
    assert record["url"] == "http://example.org/?a=1&b=2"
    assert [(d["line"], d["reason"]) for d in stream.drops()] == [(7, "empty")]


def test_wikiextractor(save, column):
    path = save("wiki_00", WIKI)
    assert [(r["line"], r["title"], r["text"]) for r in read(path)] == [
        (1, 'The "Mill"', "Mill\n\nA mill grinds <grain>."),
        (6, "River", "River"),
    ]
    assert column(read(path, record="line")) == ["Mill", "A mill grinds <grain>.", "River"]


def test_a_block_that_never_closes_spoils_only_itself(save, column):
    stream = read(save("wiki_00", WIKI.replace("</doc>\n", "", 1)))
    with pytest.warns(CorpusWarning, match="line 1 .* not one whole <doc> block"):
        assert column(stream) == ["River"]


def test_a_saved_page(save):
    (record,) = read(save("page.html", PAGE))
    assert record["title"] == "A page"
    assert record["text"] == "标题\none bold word & more\nnext\na b"


def test_tagged_tokens_stay_aligned(save):
    path = save("a.bio", "去\tO\n\u3000\tO\n京\tB-LOC\n\nｔｈｅ O\nmill O\n")
    first, second = read(path) | Normalize() | Segment() | RemoveStopwords()
    assert (first["tokens"], first["tags"]) == (["去", "\u3000", "京"], ["O", "O", "B-LOC"])
    assert (second["tokens"], second["line"]) == (["the", "mill"], 5)


def test_a_line_without_its_tag_is_named(save):
    (drop,) = read(save("a.conll", "a O\n\nb O\nc\nd O\n")).drops()
    assert (drop["line"], drop["reason"]) == (4, "missing_tag")


def test_conllu_gives_words_and_upos(save):
    rows = ["# text = can't", "1-2\tcan't\t_\t_", "1\tca\tcan\tAUX\tMD", "2\tn't\tnot\tPART\tRB"]
    (record,) = read(save("a.conllu", "\n".join(rows)))
    assert (record["tokens"], record["tags"]) == (["ca", "n't"], ["AUX", "PART"])


@pytest.mark.parametrize(
    "block",
    ['<doc id="3"' + ' a="x"' * 60 + "\nx\n</doc>", WIKI.replace("</doc>\n<doc", "</doc><doc")],
)
def test_odd_blocks_are_logged(save, column, block):
    assert column(read(save("wiki_00", WIKI + block)).drops(), "reason") == ["broken_document"]
