import pytest

from pipeline import (
    CorpusError,
    Decontaminate,
    InputError,
    Mask,
    Normalize,
    Recipe,
    RemoveHtml,
    SplitSentences,
    from_records,
    read,
)

QUESTION = "the miller opened the gate and the water turned the wheel all through the night"
NEWS = "市交通部门表示今年还将新增三条公交线路和两条地铁线路方便市民"


def test_equal_texts_and_long_shared_runs_are_dropped(save, column):
    test = save("test.csv", f"id,body\n1,很棒OK\n2,{QUESTION}\n3,{NEWS}\n")
    clean = ["很棒", "很棒OK吧", " ".join(QUESTION.split()[:12]) + " again", NEWS[:25] + "。其他"]
    dirty = ["很棒ＯＫ", f"As we know, {QUESTION.upper()}!", f"据报道，{NEWS[2:28]}。"]
    stream = from_records(clean + dirty) | Normalize() | Decontaminate(test, text="body")
    assert column(stream) == clean
    assert column(stream.drops(), "detail") == [f"matches line {n} of {test}" for n in (2, 3, 4)]


def test_against_a_corpus_its_folder_or_a_stream(tmp_path, column):
    stream = from_records(["held out"])
    corpus = stream.write(tmp_path / "test")
    for against in (stream, corpus, corpus.path, [str(corpus.path)]):
        assert column(from_records(["Held out.", "kept"]) | Decontaminate(against)) == ["kept"]


def test_a_changed_test_file_is_noticed(save, tmp_path):
    train = save("train.txt", "one\ntwo")
    recipe = save("recipe.toml", '[[stage]]\nname = "decontaminate"\nagainst = ["test.txt"]')
    with pytest.raises(InputError, match="does not exist"):
        Recipe.load(recipe).stream(train)
    save("test.txt", "one")
    Recipe.load(recipe).stream(train).write(tmp_path / "c")
    save("test.txt", "two")
    with pytest.raises(CorpusError, match="another test_data"):
        Recipe.load(recipe).stream(train).write(tmp_path / "c")


@pytest.mark.parametrize("stage", [RemoveHtml(), Mask(), SplitSentences()])
def test_test_texts_are_changed_as_the_training_texts_are(save, column, stage):
    test = save("test.txt", "Great film.<br />Loved it. Mail bob@example.org")
    assert column(read(test, save("b.txt", "kept")) | stage | Decontaminate(test)) == ["kept"]
