"""Queries, scores and files, with gensim as the reference."""

import gzip
from xml.etree import ElementTree

import numpy as np
import pytest
from gensim.models import KeyedVectors
from matplotlib import font_manager

import trainers
from pipeline import (
    ConvertChinese,
    CorpusmillError,
    InputError,
    Normalize,
    RemoveStopwords,
    Segment,
    SettingError,
    Tokenizer,
    Vocabulary,
    from_records,
)
from trainers.vectors import scoring
from trainers.vectors.queries import Queries


def vectors_for(words, dimension=4):
    vectors = np.random.default_rng(0).normal(size=(len(words), dimension)).astype(np.float32)
    vocabulary = Vocabulary(words, np.arange(len(words), 0, -1))
    peer = KeyedVectors(dimension)
    peer.add_vectors(words, vectors)
    return trainers.WordVectors(vocabulary, {"vectors": vectors}, {}), peer


@pytest.fixture(scope="module")
def twins():
    return vectors_for([f"w{i}" for i in range(30)] + ["W1", "W2", "Rare", "词"])


def test_queries_equal_gensims(twins):
    ours, peer = twins
    for found, expected in [
        (ours.similar("w3"), peer.most_similar("w3")),
        (ours.similar(["w3", "词"], top=99), peer.most_similar(["w3", "词"], topn=99)),
        (ours.analogy("w1", "w2", "w3"), peer.most_similar(["w2", "w3"], ["w1"])),
    ]:
        assert list(dict(found)) == list(dict(expected))
        assert dict(found) == pytest.approx(dict(expected), abs=1e-5)
    assert ours.similarity("w1", "w2") == pytest.approx(peer.similarity("w1", "w2"), abs=1e-6)


def test_scores_equal_gensims(twins, tmp_path, monkeypatch):
    (ours, peer), random = twins, np.random.default_rng(0)
    words = [*ours.words, "absent", "RARE"]
    pairs, analogies = tmp_path / "pairs.tsv", tmp_path / "analogies.txt"
    rated = [[*random.choice(words[3:], 2, False), str(random.integers(9))] for _ in range(99)]
    pairs.write_text("# A comment\n" + "\n".join(map("\t".join, rated)))
    questions = [" ".join(random.choice(words, 4, False)) for _ in range(2000)]
    analogies.write_text("\n".join([": one", *questions[:900], ": two", *questions[900:]]))
    monkeypatch.setattr(scoring, "ANALOGY_WORDS", 32)

    _, spearman, percent_unknown = peer.evaluate_word_pairs(pairs)
    accuracy, sections = peer.evaluate_word_analogies(analogies, restrict_vocab=32)
    right, wrong = ([len(each[key]) for each in sections] for key in ("correct", "incorrect"))
    result = ours.evaluate(pairs, analogies)
    assert result["spearman"] == pytest.approx(spearman[0], abs=1e-3)
    assert result[str(pairs)]["coverage"] == pytest.approx(1 - percent_unknown / 100)
    assert result["accuracy"] == pytest.approx(accuracy) and accuracy > 0
    assert result[str(analogies)]["coverage"] == (right[2] + wrong[2]) / 2000
    assert result[str(analogies)]["sections"]["two"] == right[1] / (right[1] + wrong[1])


@pytest.mark.parametrize(
    "data",
    [
        "w1 w2 1\nw3  词 3\n\nw4 w5 2.5".encode(),
        'Word 1,Word 2,Mean\r\n"w1",w2,1\r\nw3,词,3\r\nw4,w5,2.5\r\n,,\r\n'.encode("utf-8-sig"),
        "w1\tw2\t1\t0.2\nw3\t词\t3\t0.1\nw4\tw5\t2.5\t0.9\n".encode("utf-16"),
        "My pairs\n\n;a;b;pos;score\n0;w1;w2;N;１\n1;w3;词;V;3\n2;w4;w5;N;2,5\n".encode(),
        "1,w1,w2\n3,w3,词\n2.5,w4,w5\n".encode(),
    ],
)
def test_pair_files_as_users_save_them(twins, tmp_path, data):
    (tmp_path / "clean").write_text("w1\tw2\t1\nw3\t词\t3\nw4\tw5\t2.5\n")
    (tmp_path / "saved").write_bytes(data)
    expected = twins[0].evaluate(tmp_path / "clean")
    assert twins[0].evaluate(tmp_path / "saved") == expected and expected["coverage"] == 1


def test_a_broken_line_is_named_and_no_coverage_gives_no_score(twins, tmp_path):
    file = tmp_path / "file"
    for broken in ("e f", "e f n/a", "total,,3", "e f g 3"):
        file.write_text(f"a b 1\n\nc d 2\n{broken}\ng h 3\n")
        with pytest.raises(InputError, match=repr(broken)):
            twins[0].evaluate(file)
    for text, key in [("a b 1\nc d 2\n", "spearman"), ("a b c d\n", "accuracy")]:
        file.write_text(text)
        assert twins[0].evaluate(file).items() >= {(key, None), ("coverage", 0)}


@pytest.mark.parametrize("binary", [False, True])
def test_gensim_loads_an_export_and_no_two_words_merge(tmp_path, binary):
    ours, _ = vectors_for(["Blue Fox", "Blue_Fox", "Blue\nFox", "咖啡"])
    ours.export(tmp_path / "file", "word2vec-binary" if binary else "word2vec-text")
    loaded = KeyedVectors.load_word2vec_format(tmp_path / "file", binary=binary)
    assert loaded.index_to_key == ["Blue_Fox_", "Blue_Fox", "Blue_Fox__", "咖啡"]
    assert np.array_equal(loaded.vectors, ours.vectors)


@pytest.mark.parametrize("options", [{}, {"binary": True}, {"write_header": False}])
@pytest.mark.parametrize("name", ["vectors", "vectors.gz"])
def test_gensims_files_import(twins, tmp_path, name, options):
    peer = twins[1]
    peer.save_word2vec_format(str(tmp_path / name), **options)
    trainers.import_vectors(tmp_path / name, tmp_path / "model")
    model = trainers.load(tmp_path / "model")
    assert model.words == peer.index_to_key
    assert np.array_equal(model.vectors, peer.vectors)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "holds none"),
        (b"3 2\na 1 2\nb 3 4\n", "gives 3 words, but it holds 2"),
        (b"2 2\na 1 2\nb 3\n", "starts 'b 3'"),
        (b"a 1 2\nb 3 4 5\n", "starts 'b 3 4 5'"),
        (b"2 2\na 1 2\nb nan 4\n", "'b' is not finite"),
        (b"2 2\na " + np.float32([1, 2]).tobytes() + b"b \0\0", "ends after 1 of 2"),
        (b"plain words here\n", "starts 'plain words"),
    ],
)
def test_a_damaged_file_of_vectors_is_refused(tmp_path, data, message):
    (tmp_path / "file.gz").write_bytes(gzip.compress(data))
    with pytest.raises(InputError, match=message):
        trainers.import_vectors(tmp_path / "file.gz")


def test_a_saved_model_takes_raw_text_and_explains_a_missing_word(tmp_path):
    stream = from_records(["The Blue fox 喜欢咖啡", "the red fox 喜欢绿茶"] * 3)
    stream = stream | Normalize(lowercase=True) | Segment() | RemoveStopwords()
    trainers.train_word2vec(stream.write(tmp_path / "corpus"), tmp_path / "model", epochs=2)
    model = trainers.load(tmp_path / "model")
    assert model.similar("ＦＯＸ") == model.similar("fox")
    expected = [np.zeros(100), (model["fox"] + model["咖啡"]) / 2, np.zeros(100)]
    np.testing.assert_allclose(
        model.embed(["", "The FOX的咖啡 unseen", "unseen"]), expected, atol=1e-7
    )
    for word, cause in [
        ("the", "stop word"),
        ("喜欢咖啡", "喜欢 咖啡"),
        ("foxx", "spellings: fox"),
    ]:
        with pytest.raises(LookupError, match=cause):
            model.similar(word)


def test_a_map_keeps_words_as_text_and_never_draws_empty_boxes(tmp_path):
    words = ["北京", "<b>&", "$x$", *"abcdefg"]
    vectors_for(words)[0].plot(tmp_path / "map.svg")
    texts = ElementTree.parse(tmp_path / "map.svg").iterfind(".//{*}text")
    assert [text.text for text in texts] == words
    with pytest.raises(SettingError, match="svg"):
        vectors_for(words)[0].plot(tmp_path / "map.png", font=font_manager.findfont("DejaVu Sans"))
    vectors_for(words[1:])[0].plot(tmp_path / "map.png", ["a", "b"], count=8)
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_each_file_of_a_folder_is_scored_on_its_own_scale(model, save, tmp_path):
    for name, (high, low) in {"a.tsv": (9, 5), "b.tsv": (0.9, 0.1)}.items():
        save(f"sims/{name}", f"apple\tbanana\t{high}\napple\tpiston\t{low}\n")
    assert model.evaluate(tmp_path / "sims")["spearman"] == pytest.approx(1)


def test_questions_are_normalised_as_the_corpus_was(topic_lines, tmp_path, save):
    stream = from_records(topic_lines()) | Normalize() | ConvertChinese() | Segment("whitespace")
    model = trainers.train_word2vec(stream.write(tmp_path / "c"), workers=1)
    assert "廣州" in model
    assert model.evaluate(save("a.tsv", "廣州\t深圳\t9\n廣州\tｏｂｏｅ\t1\n"))["coverage"] == 1


def test_a_binary_file_in_gbk(save):
    words = ["中国", "北京", "喜欢"]
    rows = (
        word.encode("gbk") + b" " + np.float32([n, 1]).tobytes() for n, word in enumerate(words)
    )
    path = save("v.bin", b"3 2\n" + b"".join(rows))
    with pytest.raises(InputError, match="--encoding"):
        trainers.import_vectors(path)
    model = trainers.import_vectors(path, encoding="gbk")
    assert model.words == words
    assert model.embed(["我喜欢北京。"]).tolist() == [[1.5, 1]]


@pytest.mark.parametrize("name", ["v.zip", "v.xz"])
def test_a_damaged_archive_of_vectors(save, name):
    with pytest.raises(InputError, match="Cannot read vectors"):
        trainers.import_vectors(save(name, "not an archive"))


def test_imported_words_give_contexts(model, corpus, tmp_path):
    model.export(tmp_path / "v.txt")
    vocabulary = trainers.import_vectors(tmp_path / "v.txt").vocabulary
    batches = trainers.ContextDataset(corpus, vocabulary=vocabulary)
    assert sum(len(batch.centers) for batch in batches) == 600 * 8


def test_an_unknown_word_where_the_tokens_were_given(topic_lines, tmp_path):
    rows = [{"text": line, "tokens": line.split()} for line in topic_lines()]
    model = trainers.train_word2vec(from_records(rows).write(tmp_path / "c"), workers=1)
    for word in ("unheard", "\udcff"):
        with pytest.raises(CorpusmillError, match=r"no vector|not valid"):
            model.similar(word)
    assert np.array_equal(model.embed(["apple."])[0], model["apple"])


@pytest.mark.parametrize("lowercase", [False, True])
def test_a_query_is_spelt_as_the_stages_would_spell_it(lowercase):
    tokenizer = Tokenizer([{"name": "normalize", "lowercase": lowercase}])
    queries = Queries(Vocabulary([], []), tokenizer)
    odd = [f"a{chr(code)}" for code in (*range(0, 0x3100, 61), *range(0x2000, 0x2010), 0xFF21)]
    assert list(map(queries.as_stored, odd)) == tokenizer.process(odd)["text"].to_pylist()
