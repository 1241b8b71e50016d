import random
from collections import Counter

import pytest

from pipeline import (
    FilterLength,
    FilterRegex,
    FilterRepetition,
    FilterScript,
    FilterSymbols,
    FilterWeb,
    Replace,
    Segment,
    SettingError,
    from_records,
    limits,
    read,
)
from pipeline.stages.filters.repetition import lines_of, measure


def reasons(stage, texts):
    found = {d["record"]: d["reason"] for d in (from_records(texts) | Segment() | stage).drops()}
    return [found.get(number) for number in range(1, len(texts) + 1)]


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        (FilterLength(2, 3), {"好": "too_short", "很好": None, "abc": None, "abcd": "too_long"}),
        (FilterLength(2, unit="token"), {"天气": "too_short", "a b": None}),
        (FilterScript(), {"买了3个U盘！": None, "OK 好": "other_script", "123": "other_script"}),
        (FilterScript(["Latin", "Greek"], 0.9), {"café β": None, "да no": "other_script"}),
        (FilterSymbols(), {"好！": None, "好！！": "many_symbols", "* * * 1": "many_symbols"}),
        (FilterRegex(r"(?i)加\p{Han}信|spam"), {"请加微信": "has_pattern", "SPAM": "has_pattern"}),
        (FilterRegex(r"\d", keep=True), {"第1": None, "无": "lacks_pattern"}),
        (
            FilterRepetition(),
            {
                "a short line": None,
                "one\ntwo\none\n\none": "repeats_lines",
                "buy now, buy now, and buy now": "repeats_a_phrase",
            },
        ),
    ],
)
def test_each_filter_gives_its_reason(stage, expected):
    assert reasons(stage, list(expected)) == list(expected.values())


def plain_shares(tokens):
    total, shares = max(len("".join(tokens)), 1), []
    for size in range(2, 11):
        ngrams = [tuple(tokens[i : i + size]) for i in range(len(tokens) - size + 1)]
        repeats = [(n, len("".join(ngram))) for ngram, n in Counter(ngrams).items() if n > 1]
        count, length = max(repeats, default=(0, 0))
        again = {i + k for i, g in enumerate(ngrams) if ngrams.index(g) < i for k in range(size)}
        shares.append((count * length if size < 5 else sum(len(tokens[i]) for i in again)) / total)
    return shares


def test_repetition_equals_a_plain_reference():
    draw = random.Random(0)
    alphabets = (["a", "bb"], ["a", "bb", "好", "dddd"], list("abcdefghij"))
    rows = [draw.choices(draw.choice(alphabets), k=draw.randint(0, 70)) for _ in range(300)]
    (batch,) = (from_records([" ".join(row) for row in rows]) | Segment("whitespace")).batches()
    found = measure(batch["tokens"], *lines_of(batch["text"]))
    for row, shares in zip(rows, found.ngrams.tolist(), strict=True):
        assert shares == pytest.approx(plain_shares(row))


def test_the_web_preset_keeps_prose_in_both_languages(samples, column):
    chinese, english = (column(read(samples / name)) for name in ("news_zh.txt", "story_en.txt"))
    pages = {
        "\n".join(chinese[:12]): None,
        "\n".join(english[:12]): None,
        chinese[0]: "too_short",
        " ".join(f"a{n % 9}" for n in range(99)): "short_words",
        " ".join(f"item {n * 1001}" for n in range(99)): "few_letters",
        "\n".join(chinese[:6] * 2): "repeats_lines",
        "".join(chinese[:12] + chinese[:5]): "repeats_passages",
        "\n".join(line[:-1] for line in chinese[:12]): "few_sentence_ends",
    }
    assert reasons(FilterWeb(), list(pages)) == list(pages.values())


def test_replace(column):
    stream = (
        from_records(["2024-05 好", "广告"]) | Replace(r"(\d+)-(\d+)", r"\2/\1") | Replace("广告")
    )
    assert column(stream) == ["05/2024 好"]
    assert stream.counts.dropped == {"empty": 1}
    assert column(from_records(["AD x"]) | Replace(r"(?ix) ad \s  # a comment")) == ["x"]


def test_a_runaway_pattern_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "REGEX_SECONDS", 0.05)
    with pytest.raises(SettingError, match="took over"):
        list(from_records(["a" * 60 + "!"]) | FilterRegex(r"(a|aa)+\1$"))


@pytest.mark.parametrize(
    "make",
    [
        lambda: FilterLength(5, 2),
        lambda: FilterLength(unit="words"),
        lambda: FilterScript("Chinese"),
        lambda: FilterSymbols(30),
        lambda: FilterRegex("(open"),
        lambda: Replace("a", r"\1"),
        lambda: FilterRepetition(max_top_ngrams=[0.2]),
    ],
)
def test_wrong_settings_fail_at_once(make):
    with pytest.raises(SettingError):
        make()
