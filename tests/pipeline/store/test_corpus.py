import json
import pickle
from collections import Counter

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline import (
    Corpus,
    CorpusError,
    Map,
    Recipe,
    Segment,
    SettingError,
    Tokenizer,
    from_records,
)


@pytest.fixture
def corpus(save, tmp_path, small_chunks, random_lines):
    small_chunks(1500, 4000)
    path = save("a.txt", "\n".join(random_lines(400)))
    return Recipe().stream(path, encoding="utf-8").write(tmp_path / "corpus")


def shards(corpus):
    paths = sorted((corpus.path / "shards").iterdir())
    assert len(paths) > 2
    return paths


def test_plain_pyarrow_and_datasets_open_the_shards(corpus, tmp_path):
    records, paths = list(corpus), [str(path) for path in shards(corpus)]
    assert [r for p in paths for r in pa.ipc.open_stream(p).read_all().to_pylist()] == records
    assert [r for p in paths for r in datasets.Dataset.from_file(p)] == records
    assert corpus.to_dataset().to_list() == records
    assert [r["tokens"] for r in from_records(corpus.to_dataset())] == [
        r["tokens"] for r in records
    ]


@pytest.mark.parametrize("name", ["tokens", "terms", "text"])
def test_the_vocabulary_equals_a_counter(corpus, name):
    for view in (corpus, corpus.split(0.3)[0]):
        expected = Counter(word for record in view for word in record[name])
        vocabulary = view.vocabulary(name, min_count=2)
        assert dict(zip(vocabulary.words, vocabulary.counts, strict=True)) == {
            word: count for word, count in expected.items() if count >= 2
        }
        assert list(vocabulary.counts) == sorted(vocabulary.counts, reverse=True)


def test_splits_share_nothing_and_stay_put_as_a_corpus_grows(corpus, column, save, random_lines):
    parts = [set(column(part)) for part in corpus.split(0.2, 0.2)]
    assert sum(map(len, parts)) == len(corpus) == len(set.union(*parts))
    assert 0.5 < len(parts[0]) / len(corpus) < 0.7
    more = save("b.txt", "\n".join(random_lines(100, seed=1)))
    grown = Recipe().stream(more).write(corpus.path, append=True)
    for part, view in zip(parts, grown.split(0.2, 0.2), strict=True):
        assert part < set(column(view))
    with pytest.raises(SettingError):
        corpus.split(0.7, 0.7)


def test_it_can_be_pickled_and_iterated_again(corpus, column):
    lists = pickle.loads(pickle.dumps(corpus)).token_lists()
    assert list(lists) == list(lists) == column(corpus, "terms")


def test_exports(corpus, tmp_path, column):
    for name in ("jsonl", "parquet", "txt"):
        corpus.export(tmp_path / name, name, column="tokens")
    lines = (tmp_path / "jsonl").read_text("utf-8").splitlines()
    assert list(map(json.loads, lines)) == list(corpus)
    assert pq.read_table(tmp_path / "parquet").to_pylist() == list(corpus)
    lines = (tmp_path / "txt").read_text("utf-8").splitlines()
    assert [line.split(" ") for line in lines] == column(corpus, "tokens")


def test_a_truncated_or_missing_shard_is_named(corpus):
    shard = shards(corpus)[1]
    shard.write_bytes(shard.read_bytes()[:-8])
    with pytest.raises(CorpusError, match=f"{shard.name} is damaged"):
        Corpus(corpus.path)
    shard.unlink()
    with pytest.raises(CorpusError, match=f"{shard.name} is damaged: it is missing"):
        Corpus(corpus.path)


def test_any_altered_file_is_named(corpus):
    for path in corpus.path.glob("*/*.arrow"):
        sound = path.read_bytes()
        middle = len(sound) // 2
        path.write_bytes(sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :])
        with pytest.raises(CorpusError, match=path.name):
            Corpus(corpus.path).verify()
        if path.parent.name == "shards":
            with pytest.raises(CorpusError, match=path.name):
                list(Corpus(corpus.path))
        path.write_bytes(sound)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"version": 1', '"version": 99', "Upgrade"), ('"kept": ', '"kept": 1', "was changed")],
)
def test_an_edited_or_newer_manifest(corpus, old, new, message):
    path = corpus.path / "manifest.json"
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(CorpusError, match=message):
        Corpus(corpus.path)


def test_the_tokenizer_repeats_the_recipe_without_its_files(samples, tmp_path):
    corpus = Recipe.load(samples / "recipe.toml").stream().write(tmp_path / "corpus")
    tokenizer = Tokenizer.from_json(json.loads(json.dumps(corpus.tokenizer().to_json())))
    rows = tokenizer.process(["青禾市的ＧＤＰ", "", "青禾市的ＧＤＰ"]).to_pylist()
    assert [row["terms"] for row in rows] == [["青禾市", "gdp"], [], ["青禾市", "gdp"]]


def test_raw_text_needs_the_function_that_changed_the_corpus(tmp_path):
    stream = from_records(["a b"]) | Map(str.upper, on="text") | Segment()
    corpus = stream.write(tmp_path / "corpus")
    with pytest.raises(SettingError, match=r"\(upper\)"):
        corpus.tokenizer().process(["c d"])
    assert corpus.tokenizer([str.upper]).process(["c d"])["tokens"].to_pylist() == [["C", "D"]]


def test_an_export_is_what_its_name_says(tmp_path):
    corpus = from_records(["one"]).write(tmp_path / "corpus")
    corpus.export(tmp_path / "A.TXT")
    assert (tmp_path / "A.TXT").read_bytes() == b"one\n"
    for name in ("a.csv", "a.jsonl.gz"):
        with pytest.raises(SettingError, match="exports as jsonl"):
            corpus.export(tmp_path / name)
