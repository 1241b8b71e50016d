import bz2
import gzip
import lzma
import zipfile

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from pipeline import CorpusWarning, InputError, limits, read

TABLE = "text,label\n" + "".join(f"第{n}条评论,pos\n" for n in range(3000))
PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_of_several_members(save, column, suffix):
    data = TABLE.encode()
    packed = PACKERS[suffix](data[:1000]) + PACKERS[suffix](data[1000:])
    assert column(read(save(f"a.csv.{suffix}", packed))) == column(read(save("a.csv", data)))


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("damage", [lambda data: data[:-20], lambda data: b"plain text\n" * 9])
def test_a_damaged_archive_is_an_error(save, suffix, damage):
    with pytest.raises(InputError, match=f"a.csv.{suffix} cannot be read, or is damaged"):
        list(read(save(f"a.csv.{suffix}", damage(PACKERS[suffix](TABLE.encode())))))


def test_a_compression_bomb_is_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_EXPANDS_TO", 1 << 20)
    with pytest.raises(InputError, match="expands more than 250 times"):
        list(read(save("a.txt.gz", gzip.compress(b"\n" * (20 << 20)))))


def test_a_zip_of_folders_gives_labels(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("体育/1.txt", "球赛\n结束")
        archive.writestr("__MACOSX/体育/._1.txt", "junk")
        archive.writestr("财经/1.txt", "股市今天上涨，成交量明显放大。".encode("gbk"))
    records = read(tmp_path / "a.zip", label="folder", record="file")
    assert [(r["label"], r["text"]) for r in records] == [
        ("体育", "球赛\n结束"),
        ("财经", "股市今天上涨，成交量明显放大。"),
    ]


def test_folders_and_globs_go_by_name_and_read_a_file_once(save, tmp_path, column):
    for name in ("pos/b.txt", "pos/a.txt", "neg/c[1].txt", "pos/.hidden"):
        save(f"raw/{name}", name)
    raw = tmp_path / "raw"
    assert column(read(raw)) == ["neg/c[1].txt", "pos/a.txt", "pos/b.txt"]
    assert column(read(raw, label="folder"), "label") == ["neg", "pos", "pos"]
    assert column(read(raw / "pos/b.txt", f"{raw}/p*/*.txt")) == ["pos/b.txt", "pos/a.txt"]
    assert column(read(raw / "neg/c[1].txt")) == ["neg/c[1].txt"]


def test_files_that_are_not_text_are_named(save, tmp_path):
    save("raw/a.txt", "one")
    sheet = save("raw/b.xlsx", b"PK")
    with pytest.warns(CorpusWarning, match=r"b\.xlsx"):
        assert len(list(read(tmp_path / "raw"))) == 1
    with pytest.raises(InputError, match="Save it as CSV"):
        read(sheet)


@pytest.mark.parametrize("name", ["missing.txt", "*.nothing", "empty"])
def test_nothing_to_read_is_an_error(tmp_path, name):
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match=r"does not exist|holds no file"):
        read(tmp_path / name)


def _write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.parquet", pyarrow.parquet.write_table),
        ("a.feather", pyarrow.feather.write_feather),
        ("a.arrow", _write_stream),
    ],
)
def test_columnar_files(tmp_path, small_chunks, name, write):
    small_chunks(64)
    texts = [f"text number {n}" for n in range(50)]
    columns = {"Text": pa.array([None, *texts], pa.large_string()), "label": [1] * 51}
    columns |= {"score": [0.5] * 51, "meta": [{"note": "deep down"}] * 51}
    write(pa.table(columns), str(tmp_path / name))
    stream = read(tmp_path / name, label="label", keep="score")
    assert [(r["record"], r["text"], r["label"], r["score"]) for r in stream] == [
        (number, text, "1", 0.5) for number, text in enumerate(texts, 2)
    ]
    assert stream.counts.dropped == {"missing_text": 1}
    assert {r["text"] for r in read(tmp_path / name, text="meta.note")} == {"deep down"}
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-99])
    with pytest.raises(InputError, match="damaged"):
        list(stream)


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_damaged_second_member_is_not_the_end(save, suffix):
    packed = PACKERS[suffix](b"a line\n" * 100)
    with pytest.raises(InputError, match="damaged"):
        list(read(save(f"a.txt.{suffix}", packed + b"?" + packed[1:])))


def test_a_link_is_labelled_by_its_own_folder(save, tmp_path, column):
    (link := tmp_path / "pos" / "a.txt").parent.mkdir()
    link.symlink_to(save("all/1.txt", "good"))
    assert column(read(link, label="folder"), "label") == ["pos"]


def test_a_corpus_among_the_inputs_is_passed_over(save, tmp_path, column):
    read(save("raw/a.txt", "one")).write(tmp_path / "raw", overwrite=True)
    assert column(read(tmp_path / "raw")) == column(read(f"{tmp_path}/raw/**/*")) == ["one"]
    with pytest.raises(InputError, match="is a corpus"):
        read(read(tmp_path / "raw").write(tmp_path / "corpus").path)


def test_a_missing_label_in_parquet(tmp_path, column):
    table = pa.table({"text": ["a", "b"], "label": [1.0, float("nan")]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert column(read(tmp_path / "a.parquet", label="label"), "label") == ["1", None]


def test_a_recursive_glob_follows_links_but_not_their_loops(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("in/a.txt", "in/[x]/deep/b.txt", "in/.hidden/c.txt", "in/d.md", "out/e.txt"):
        save(name, name)
    for link, target in (("in/self", "in"), ("in/[x]/up", "in"), ("in/other", "out")):
        (tmp_path / link).symlink_to(tmp_path / target)
    sources = [record["source"] for record in read("in/**/*.txt")]
    assert sources == ["in/[x]/deep/b.txt", "in/a.txt", "in/other/e.txt"]
    assert len(list(read("**"))) == 4


def test_a_file_named_like_standard_input_is_read(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("-", "a file")
    assert [(record["source"], record["text"]) for record in read(".")] == [("./-", "a file")]
