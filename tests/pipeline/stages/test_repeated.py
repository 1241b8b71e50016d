import random

import pytest

from pipeline import RemoveRepeated, Segment, SettingError, from_records


@pytest.mark.parametrize(("unit", "gap"), [("line", "\n"), ("paragraph", "\n\n")])
def test_equal_to_a_plain_reference_across_appends(tmp_path, small_chunks, column, unit, gap):
    small_chunks(700, 2000, 32)
    draw = random.Random(0)
    pool = ["ok", "", *(f"第{n}段的文字" for n in range(400))]
    texts = [gap.join(draw.choices(pool, k=draw.randint(1, 4))).strip() or "ok" for _ in range(300)]
    seen, expected = set(), []
    for text in texts:
        left = [part for part in text.split(gap) if len(part) < 5 or part not in seen]
        seen.update(left)
        expected.append(gap.join(left).strip())
    for part in (texts[:120], texts[120:]):
        corpus = (from_records(part) | RemoveRepeated(unit)).write(tmp_path / "c", append=True)
    assert column(corpus) == list(filter(None, expected))
    assert corpus.counts.dropped == {f"repeated_{unit}s": expected.count("")}


def test_a_footer_goes_a_refrain_stays_and_all_is_counted(column):
    texts = [
        "甲的报道\n责任编辑：青禾",
        "sing again\nsing again\n 责任编辑：青禾",
        "责任编辑：青禾",
    ]
    stream = from_records(texts) | RemoveRepeated()
    assert column(stream) == [texts[0], "sing again\nsing again"]
    assert stream.counts.stages[1].notes == {"lines_removed": 2}
    assert [(d["text"], d["duplicate_of"]["record"]) for d in stream.drops()] == [(texts[2], 1)]


def test_it_cannot_follow_segmenting():
    with pytest.raises(SettingError, match="before Segment"):
        from_records(["a"]) | Segment() | RemoveRepeated()
