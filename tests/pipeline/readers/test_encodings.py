import codecs

import pytest

from pipeline import CorpusWarning, InputError, SettingError, preview, read

SIMPLIFIED = ["今天天气很好，我们去公园散步。", "图书馆周末也开放。", "这家餐厅的菜味道不错。"]
TRADITIONAL = ["今天天氣很好，我們去公園散步。", "圖書館週末也開放。", "這家餐廳的菜味道不錯。"]
LATIN = ["Zoë’s café serves crème brûlée.", "It costs £4 – a fair price.", "Naïve résumé"]
ENGLISH = ["The mill stood by the river.", "The wheel turned all night."]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("lines", "encoding", "reported"),
    [
        (SIMPLIFIED, "utf-8", "utf-8"),
        (SIMPLIFIED, "utf-8-sig", "utf-8"),
        (SIMPLIFIED, "utf-16", "utf-16"),
        (SIMPLIFIED, "utf-16-le", "utf-16-le"),
        (SIMPLIFIED, "gbk", "gb18030"),
        ([*SIMPLIFIED, "㐀镕"], "gb18030", "gb18030"),
        (TRADITIONAL, "big5", "big5hkscs"),
        (LATIN, "cp1252", "cp1252"),
        (ENGLISH, "utf-16", "utf-16"),
        (ENGLISH, "utf-16-le", "utf-16-le"),
        (ENGLISH, "utf-16-be", "utf-16-be"),
    ],
)
def test_every_way_of_saving_gives_the_same_records(save, lines, encoding, reported, ending):
    stream = read(save("a.txt", ending.join(lines) + ending, encoding))
    assert [(r["line"], r["text"]) for r in stream] == list(enumerate(lines, 1))
    assert preview(stream)[0]["encoding"] == reported


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
@pytest.mark.parametrize("lines_of_ascii", [40_000, 72_315, 100_000])
def test_chinese_after_much_ascii(save, column, encoding, lines_of_ascii):
    path = save("a.txt", "\n".join(ENGLISH[:1] * lines_of_ascii + SIMPLIFIED), encoding)
    assert column(read(path))[-3:] == SIMPLIFIED


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
@pytest.mark.parametrize("spoilt", [0, 1500, 2999])
def test_a_corrupt_byte_costs_only_its_record(save, column, encoding, spoilt):
    lines = [f"{number}：{SIMPLIFIED[number % 3]}" for number in range(3000)]
    raws = [line.encode(encoding) for line in lines]
    raws[spoilt] += b"\xff"
    stream = read(save("a.txt", b"\n".join(raws)))
    with pytest.warns(CorpusWarning, match=f"1 of 3,000 .* line {spoilt + 1} of"):
        assert column(stream) == lines[:spoilt] + lines[spoilt + 1 :]
    (drop,) = stream.drops()
    assert (drop["line"], drop["reason"]) == (spoilt + 1, "undecodable")
    assert drop["text"].startswith(lines[spoilt])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
@pytest.mark.parametrize("chunk", [7, 64, 101])
def test_characters_and_line_ends_may_lie_on_any_edge(
    save, small_chunks, random_lines, encoding, chunk
):
    small_chunks(chunk)
    lines = random_lines(60)
    stream = read(save("a.txt", "\r\n".join(lines), encoding), encoding=encoding)
    assert [(r["line"], r["text"]) for r in stream] == list(enumerate(lines, 1))


def test_a_wrong_encoding_fails_the_run(save):
    path = save("a.txt", "\n".join(SIMPLIFIED * 10), "gbk")
    with pytest.raises(InputError, match="30 of 30 records could not be read"):
        list(read(path, encoding="utf-8"))
    with pytest.raises(SettingError, match="No encoding is named 'klingon'"):
        read(path, encoding="klingon")


def test_a_named_encoding_still_drops_the_bom(save, column):
    path = save("a.txt", codecs.BOM_UTF8 + "你好".encode())
    assert column(read(path, encoding="utf-8")) == ["你好"]


def test_binary_junk_is_refused(save):
    with pytest.raises(InputError, match=r"a\.txt"):
        list(read(save("a.txt", bytes(range(256)) * 50)))


def test_joined_files_of_two_encodings_are_not_misread(save):
    content = "\n".join(SIMPLIFIED * 30).encode("gbk") + "\n今天天气很好我们去散步".encode()
    with pytest.raises(InputError, match="partly gb18030 and partly UTF-8"):
        list(read(save("a.txt", content)))
