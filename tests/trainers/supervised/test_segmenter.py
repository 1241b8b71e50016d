import pickle
import random
import shutil
import subprocess
import sys
from itertools import product

import numpy as np
import pyarrow as pa
import pytest

import trainers
from pipeline import CorpusError, Segment, SegmenterWeights, SettingError, TagScheme, read
from pipeline.columns import tokens_from_lists

# Unlike the dictionary, this standard parts surnames and compounds, and joins years.
PHRASES = [
    "王 小明",
    "李 大山",
    "北京 大学",
    "中华 人民 共和国",
    "1998年",
    "2001年",
    "3 个",
    "喜欢",
]
PHRASES += ["来到", "青禾市", "的", "，", "研究", "生命", "和"]


def gold(count, seed=0):
    draw = random.Random(seed)
    return "\n".join(" 在 ".join(draw.choices(PHRASES, k=4)) + " 。" for _ in range(count))


@pytest.fixture(scope="module")
def corpus(build, tmp_path_factory):
    path = tmp_path_factory.mktemp("raw") / "gold.txt"
    path.write_text(gold(200), "utf-8")
    return build(read(path, format="words"))


@pytest.fixture(scope="module")
def folder(corpus, tmp_path_factory):
    trainers.train_segmenter(corpus, path := tmp_path_factory.mktemp("segmenter"), epochs=5)
    return path


def test_it_learns_a_standard_that_the_dictionary_lacks(folder, save):
    model = trainers.load(folder)
    assert model.evaluate(save("gold.txt", gold(50, seed=1)))["f1"] == 1
    texts = ["王小明在２０２４年", None, "北京大学"]
    assert model.predict(texts) == [["王", "小明", "在", "２０２４年"], [], ["北京", "大学"]]
    assert Segment().cut("北京大学") == ["北京大学"]


def test_every_visible_character_is_used_once_whatever_the_batch(folder):
    draw, segment = random.Random(0), Segment(folder)
    pieces = [*"王小明的在，。 \n\t\u3000a1%é𠮷", "👍🏽", "北京大学"]
    texts = ["".join(draw.choices(pieces, k=draw.choice([0, 1, 2, 30, 3000]))) for _ in range(60)]
    cuts = segment.cut_batch(texts).to_pylist()
    assert ["".join(tokens) for tokens in cuts] == ["".join(text.split()) for text in texts]
    assert cuts == [segment.cut(text) for text in texts]
    assert "https://example.org/a?b=7" in "|".join(segment.cut("见https://example.org/a?b=7或"))


def test_the_compiled_path_is_the_best_of_all_cuts():
    random, scheme = np.random.default_rng(0), TagScheme("BMES", "")
    weights = SegmenterWeights(random.integers(-127, 128, (256, 16), np.int8))
    segment = Segment("trained", model=weights.to_text())
    for length in [1, 2, 3, 4, 5, 6] * 3:
        text = "".join(random.choice(list("北京大学生的，"), length))
        rows, _, _ = weights.examples(tokens_from_lists([[text]]), 256)
        scores = np.zeros((length + 3, 4))
        for unit, votes in enumerate(weights.table[rows].sum(axis=1)):
            scores[unit : unit + 4] += votes.reshape(4, 4)
        totals = {
            tuple(text[start:end] for start, end, _ in scheme.entities(tags)): sum(
                scores[unit, weights.TAGS.index(tag)] for unit, tag in enumerate(tags, 1)
            )
            for tags in product("BMES", repeat=length)
            if not scheme.fault(tags)
        }
        assert totals[tuple(segment.cut(text))] == max(totals.values())


def test_stored_models_keep_their_features():
    """These numbers are the format. If they must change, so must its version."""
    rows, states, _ = SegmenterWeights.examples(
        tokens_from_lists([["共和国", "12", "年"]]), 1 << 20
    )
    assert rows.sum(axis=0).tolist() == [2244934, 2747599, 2841637, 3015012, 1575333, 3016255]
    assert "".join(SegmenterWeights.TAGS[state] for state in states) == "BMESS"


def test_a_users_words_stay_whole(folder):
    segment = Segment(folder, user_dict=["王小明 1000", "Blue Fox 100"])
    assert segment.cut("王小明在Blue Fox在北京大学") == [
        "王小明",
        "在",
        "Blue Fox",
        "在",
        "北京",
        "大学",
    ]
    assert pickle.loads(pickle.dumps(segment)).cut("王小明") == ["王小明"]


def test_corpora_and_models_carry_the_segmenter_with_them(folder, corpus, save, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    stream = read(save("a.csv", "text,label\n北京大学,a\n王小明,b\n"), label="label")
    built = (stream | Segment(copy)).write(tmp_path / "corpus")
    trainers.train_segmenter(corpus, copy, epochs=1)
    with pytest.raises(CorpusError, match="segment stage has another model"):
        (stream | Segment(copy)).write(tmp_path / "corpus")
    shutil.rmtree(copy)
    trainers.train_classifier(built, tmp_path / "model")
    tokens = trainers.load(tmp_path / "model").tokenizer.process(["北京大学"])["tokens"]
    assert tokens.cast(pa.list_(pa.string())).to_pylist() == [["北京", "大学"]]


def test_it_runs_without_the_training_libraries(folder):
    script = (
        "import sys, pipeline\n"
        "assert len(pipeline.Segment(sys.argv[1]).cut('\\u5317\\u4eac\\u5927\\u5b66')) == 2\n"
        "assert not {'torch', 'safetensors', 'trainers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, folder], check=True)


def test_a_resumed_run_ends_with_the_same_weights(corpus, folder, interrupt, tmp_path):
    interrupt(lambda: trainers.train_segmenter(corpus, tmp_path, epochs=5, checkpoint_seconds=0))
    assert trainers.train_segmenter(corpus, tmp_path, epochs=5).stage == Segment(folder)


def test_a_wrong_or_damaged_model_is_refused(folder, tmp_path):
    with pytest.raises(SettingError, match="holds no finished segmenter"):
        Segment(tmp_path)
    with pytest.raises(SettingError, match="cannot be read"):
        Segment("trained", model=Segment(folder).model[:-400]).cut("北京")
    (file,) = shutil.copytree(folder, tmp_path / "copy").glob("segmenter-*.json")
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(SettingError, match="damaged"):
        Segment(tmp_path / "copy")


@pytest.mark.parametrize("content", [gold(20), gold(20).replace(" ", "/n ")])
def test_gold_words_that_were_built_as_plain_text_are_refused(build, save, content):
    with pytest.raises(SettingError, match="--format words"):
        trainers.train_segmenter(build(read(save("gold.txt", content))))
