import pytest
from selectolax.lexbor import LexborHTMLParser

from pipeline import Dedupe, FilterLength, NearDedupe, Segment, from_records

ATTACK = '<script>alert(1)</script><img src="x">'
STORY = "城区公交线路将从下月起延长运营时间，末班车推迟到晚上十一点，方便夜间下班的市民回家"


def page_of(stream, tmp_path):
    stream.write(tmp_path / "corpus").report(tmp_path / "report.html")
    return LexborHTMLParser((tmp_path / "report.html").read_text("utf-8"))


def test_the_page_shows_drops_originals_and_conflicts_as_text(tmp_path):
    texts = [ATTACK, ATTACK, STORY, STORY + "（转）", "短", "短", "还行吧"]
    rows = [{"text": text, "label": ATTACK} for text in texts] + [
        {"text": "还行吧", "label": "neg"}
    ]
    stream = from_records(rows, name=ATTACK) | Dedupe() | NearDedupe() | FilterLength(2) | Segment()
    page = page_of(stream, tmp_path)
    assert not page.css("script, img, link, [src], [href]")
    shown = [[text.text() for text in node.css(".text")] for node in page.css(".example")]
    assert shown == [["还行吧"], [ATTACK, ATTACK], ["短", "短"], [STORY + "（转）", STORY], ["短"]]
    assert [cell.text() for cell in page.css(".funnel tbody td:nth-child(2)")] == list("86544")
    assert "Texts with conflicting labels: 1" in page.text()
    assert page.css("svg polyline")


@pytest.mark.parametrize("rows", [["one"], [{"text": "one", "label": None}]])
def test_a_corpus_without_tokens_or_drops(tmp_path, rows):
    assert "Nothing." in page_of(from_records(rows), tmp_path).text()
