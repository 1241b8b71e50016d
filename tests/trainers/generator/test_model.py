import math
import re

import numpy as np
import pytest
import torch

import trainers
from pipeline import CorpusmillError, Map, Normalize, Segment, from_records, limits, read

SENTENCE = r"(ann|bob|cat|dan) (sees|hears|likes|meets) only \1\."
TEXTS = ["ann sees only ann.", "only only sees.", "bob likes only bob. " * 40, "cat"]


@pytest.fixture(scope="module")
def ngram(train):
    return train(arch="ngram")


def test_every_architecture_learns_the_language(trained, valid):
    model, _ = trained
    result = model.evaluate(valid)
    assert 1.55 < result["perplexity"] < 1.7
    assert (result["records"], result["tokens"], result["unknown_share"]) == (60, 360, 0)
    best = min(epoch.valid_loss for epoch in model.history)
    assert math.exp(best) == pytest.approx(result["perplexity"], rel=0.01)
    assert re.fullmatch(SENTENCE, model.generate(temperature=0))
    assert model.generate("dan  hears", temperature=0.01, seed=0) == "dan  hears only dan."


def test_perplexity_is_the_chain_of_normalised_next_word_chances(trained):
    model, _ = trained
    words, likelihood = ["bob", "only", "sees", "ann", "\n"], 1.0
    for place, word in enumerate(words):
        chances = dict(model.next_words(" ".join(words[:place]), top=99))
        assert len(chances) == 11
        assert sum(chances.values()) < 1.00001  # The rest is the unknown word's.
        likelihood *= chances[word]
    assert model.perplexity("bob only sees ann") == pytest.approx(likelihood**-0.2, rel=1e-3)


def test_a_score_is_the_same_alone_in_a_batch_and_after_a_reload(trained):
    model, folder = trained
    alone = [model.perplexity(text) for text in TEXTS]
    assert model.perplexities(TEXTS * 10) == pytest.approx(alone * 10, rel=1e-4)
    loaded = trainers.load(folder)
    assert [loaded.perplexity(text) for text in TEXTS] == pytest.approx(alone, rel=1e-6)
    assert loaded.history == model.history


def test_cached_generation_equals_reading_the_whole_text_again(trained):
    model, _ = trained
    text = model.generate("cat", temperature=0, records=3)
    assert len(text.split("\n")) == 3
    for token in re.finditer(r"\w+|[.\n]", text[3:]):
        assert model.next_words(text[: 3 + token.start()], top=1)[0][0] == token[0]


def test_a_seed_fixes_each_text_whatever_its_batch(trained):
    model, _ = trained
    prompts, settings = ["", "ann sees", "没见过 Ω"] * 25, {"temperature": 1.5, "records": 2}
    texts = model.generate_batch(prompts, seed=1, **settings)
    assert all(map(str.startswith, texts, prompts))
    assert texts[:2] == model.generate_batch(prompts[:2], seed=1, **settings)
    assert texts != model.generate_batch(prompts, seed=2, **settings)
    assert len(set(texts[::3])) > 10


@pytest.mark.parametrize("unit", ["word", "char"])
def test_chinese_has_no_spaces_and_no_reserved_tokens(build, train, unit):
    corpus = build(["我们喜欢北京，也喜欢上海。", "他们不喜欢下雨！", "今天（周一）下雨"])
    model = train(corpus=corpus, unit=unit)
    for text in model.generate_batch(["", "我们", "鑫"] * 5, temperature=5, seed=0):
        assert re.fullmatch(r"[\u4e00-\u9fff，。！（）]+", text)
    assert len(model.generate("鑫", max_tokens=1)) > 1


def test_a_character_prompt_keeps_its_last_space(train):
    model = train(arch="ngram", unit="char")
    assert model.next_words("ann sees")[0][0] == " "
    assert model.generate("ann sees ", temperature=0, max_tokens=4) == "ann sees only"


def test_reserved_spellings_are_ordinary_words(build, train, tmp_path):
    model = train(corpus=build(["<unk> <pad> <eos>"] * 9, Segment("whitespace")), arch="ngram")
    assert model.generate(temperature=0) == "<unk> <pad> <eos>"
    (tmp_path / "test.txt").write_text("<unk> new <eos>\n" * 2)
    result = model.evaluate(tmp_path / "test.txt")
    assert (result["records"], result["tokens"], result["unknown_share"]) == (2, 8, 0.25)


def test_a_corpus_cut_another_way_is_scored_as_its_text(ngram, build):
    assert ngram.evaluate(build(TEXTS, Segment("char"))) == ngram.evaluate(build(TEXTS))


@pytest.mark.parametrize("stages", [(Normalize(),), (Normalize(), Segment())])
def test_raw_text_is_cut_as_the_given_tokens_were(train, build, tmp_path, stages):
    given = {
        "王小明来到北京大学": ["王", "小明", "来到", "北京", "大学"],
        "Ann doesn't like New York.": ["Ann", "does", "n't", "like", "New York", "."],
    }
    corpus = build([{"text": text, "tokens": words} for text, words in given.items()] * 3, *stages)
    train(tmp_path, corpus, arch="ngram")
    model = trainers.load(tmp_path)
    assert model.generate("王小明来到北京", temperature=0) == "王小明来到北京大学"
    assert model.next_words("Ann doesn't", top=1)[0][0] == "like"
    assert model.evaluate(build(list(given) * 3, *stages)) == model.evaluate(corpus)
    unknown, end, _ = model.codec.special
    assert model.codec.encode(["doesAnn", ""])[0].tolist() == [unknown, end]


def test_a_very_long_line_gets_one_score(ngram, save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 100)
    monkeypatch.setattr(limits, "LINE_PIECE_BYTES", 50)
    scored = ngram.score(save("long.txt", "\n".join(TEXTS)))
    assert [record["line"] for record in scored] == [1, 2, 3, 4]


def test_the_filter_drops_nonsense_with_a_reason(ngram, train, tmp_path):
    texts = ["ann sees only ann.", "only only sees.", "qq zz xx", "ｂｏｂ likes only bob."]
    kept = (from_records(texts) | ngram.filter(3)).write(tmp_path / "kept")
    assert [record["text"] for record in kept] == [texts[0], texts[3]]
    assert kept.counts.dropped == {"high_perplexity": 2}
    assert ngram.filter(3).settings() != train(arch="ngram", order=2).filter(3).settings()


def test_unknown_words_do_not_pass_for_likely_text(train):
    model = train(arch="ngram", max_words=6)  # Most free choices are now "unknown".
    assert model.perplexity("qq zz only qq.") > model.perplexity(model.generate(temperature=0))


def test_a_model_asks_for_the_function_that_changed_its_text(build, train, tmp_path):
    def shout(record):
        return record | {"text": record["text"].upper()}

    train(tmp_path, corpus=build(["a b c"] * 5, Map(shout), Segment()), arch="ngram")
    with pytest.raises(CorpusmillError, match="shout"):
        trainers.load(tmp_path).generate("a")
    assert trainers.load(tmp_path, [Map(shout)]).generate("a", temperature=0) == "a B C"


def test_nothing_is_printed_and_no_global_state_changes(train, tmp_path, capsys):
    def state():
        return torch.get_rng_state().tolist(), torch.get_num_threads(), np.random.get_state()[2]

    before = state()
    train(tmp_path)
    trainers.load(tmp_path).generate()
    assert state() == before
    assert capsys.readouterr() == ("", "")


def test_a_files_own_tokens_are_not_cut_again(train, save, tmp_path):
    path = save(
        "a.conll", "\n\n".join("\n".join(f"{c} O" for c in "图书馆开门") for _ in range(30))
    )
    for name, stream in {"plain": read(path), "segmented": read(path) | Segment()}.items():
        model = train(corpus=(corpus := stream.write(tmp_path / name)), arch="ngram")
        assert model.evaluate(path) == model.evaluate(corpus)
        assert model.generate(temperature=0) == "图书馆开门"


def test_quotes_and_prices_are_spaced_as_they_are_written(train, build):
    line = 'She said "hello there" for $5 at her parents\' house.'
    assert train(corpus=build([line] * 30), arch="ngram").generate(temperature=0) == line


def test_a_filter_is_known_by_its_models_settings(train):
    first, second = (train(epochs=1, cache=size).filter(50).settings() for size in (2, 200))
    assert first != second


def test_a_wrong_setting_leaves_no_folder(train, tmp_path):
    with pytest.raises(CorpusmillError, match="epochs"):
        train(tmp_path / "model", epochs=0)
    assert not (tmp_path / "model").exists()
