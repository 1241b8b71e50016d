import json
import logging
import random
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pytest
import sacrebleu
import torch
from opencc import OpenCC

import trainers
from pipeline import Corpus, CorpusWarning, InputError, Segment, SettingError, from_records, read
from trainers.translator import train as training
from trainers.translator.pieces import cut, sentences_of

KNOWN = {
    "The bus is late.": "公交车晚点了。",
    "My sister bought 3 books.": "我姐姐买了3本书。",
    "Do you like this book?": "你喜欢这本书吗？",  # The sample has it in traditional characters.
    'She said, "The bus is late."': "她说：“公交车晚点了。”",
    "I don't like cold soup.": "我不喜欢凉的汤。",
    "If it rains, we will take the bus.": "如果下雨，我们就坐公交车。",
}


def test_build_segments_both_sides_and_keeps_every_translation(corpus):
    found = [r for r in Corpus(corpus) if r["text"] == "I like beef noodles."]
    assert found[0]["tokens"] == ["I", "like", "beef", "noodles", "."]
    assert found[0]["target_tokens"] == ["我", "喜欢", "牛肉面", "。"]
    assert [record["target"] for record in found] == ["我喜欢牛肉面。", "我爱吃牛肉面。"]


def test_no_sentence_is_both_trained_and_validated_on(build, train, monkeypatch):
    corpus = build([(f"{'word ' * 20}{n % 400}", f"词{n}") for n in range(1200)])
    rest, test = corpus.split(0.1)
    seen = []

    def look(learner, *_):
        seen.extend([torch.cat([batch.rows for batch in learner.batches]), learner.valid])
        return []

    monkeypatch.setattr(training, "fit", look)
    train(rest)
    records = list(corpus)
    parts = [[records[row] for row in seen[0]], list(seen[1]), list(test)]
    assert all(parts) and sum(map(len, parts)) == 1200
    assert sum(len({record["text"] for record in part}) for part in parts) == 400


@pytest.mark.parametrize("beam", [1, 5])
def test_english_to_chinese(model, beam):
    assert (model.settings["source_unit"], model.settings["target_unit"]) == ("word", "char")
    assert model.predict(list(KNOWN), beam) == list(KNOWN.values())
    assert model.predict("THE  ＢＵＳ is late.", beam) == KNOWN["The bus is late."]


def test_chinese_to_english(build, train, pairs):
    model = train(build(read(pairs, text=2, target=1)), by_heart=True)
    assert (model.settings["source_unit"], model.settings["target_unit"]) == ("char", "word")
    assert model.predict(list(KNOWN.values())) == list(KNOWN)
    assert model.predict("你喜歡這本書嗎？") == "Do you like this book?"
    assert model.predict("".join(KNOWN.values())) == " ".join(KNOWN)
    assert model.predict("\n".join(KNOWN.values())) == "\n".join(KNOWN)
    assert "tok:13a" in model.evaluate(pairs, text=2, target=1, beam=1)["signature"]


@pytest.mark.parametrize(("source", "target"), [("char", "word"), ("word", "char")])
def test_the_other_units(build, train, source, target):
    pairs = [("红茶 ok", "black tea, 红茶"), ("绿茶 no", "no green tea!")]
    model = train(build(pairs), by_heart=True, source_unit=source, target_unit=target, epochs=30)
    expected = ["black tea, 红茶" if target == "char" else "black tea,红茶", "no green tea!"]
    assert model.predict([text for text, _ in pairs]) == expected


@pytest.mark.parametrize(
    ("targets", "given", "written"),
    [
        (["這本書在台北", "我們說話"], {}, "書"),
        (["這本書", "我们说话"], {}, "书"),
        (["乾隆", "我们说话" * 40], {}, "乾"),
        (["這本書", "我们说话"], {"simplify": False}, "書"),
        (["この国の図書館です", "学校で書きます"], {}, "書"),
    ],
)
def test_only_mixed_chinese_is_simplified(build, train, targets, given, written):
    model = train(build(list(zip("ab", targets, strict=True))), **given)
    assert set("書书乾干") & set(model.target.vocabulary.words) == {written}


@pytest.mark.filterwarnings("ignore:The model knows no word")
def test_each_input_gets_one_answer_whatever_is_beside_it(model):
    texts = [*KNOWN, "", None, " ", "zebra 斑马 🦓", "tea " * 100, *KNOWN]
    random.Random(0).shuffle(texts)
    answers = model.predict(texts)
    assert answers == [model.predict([text])[0] for text in texts]
    assert [bool(answer) for answer in answers] == [bool(text and text.strip()) for text in texts]
    assert model.predict([]) == []


def test_nothing_is_made_up_for_a_sentence_without_a_known_word(model):
    assert model.predict("Good night. 👍🏽") == "晚安。 👍🏽"
    found = model.attention("Good night. Zzz qqq.")
    assert (found.translation, found.target[3:]) == ("晚安。 Zzz qqq.", ["Zzz", "qqq", "."])
    assert found.weights[3:].argmax(axis=1).tolist() == [3, 4, 5]
    foreign = ["公交车晚点了。晚安。", "Где автобус? Он опаздывает.", ("zzz " * 50).strip()]
    with pytest.warns(CorpusWarning, match="the language that it translates from"):
        assert model.predict(foreign) == foreign


def test_a_text_is_cut_like_those_of_training(model, build, train):
    assert model.predict(" ".join(KNOWN)) == "".join(KNOWN.values())
    assert model.predict("Good night. Good morning.") == "晚安。早上好。"
    assert model.predict("Good night.\n\nGood morning.") == "晚安。\n\n早上好。"
    passages = [("Go. Now.", "快走"), ("Go.", "去"), ("Now.", "现在")]
    model = train(build(passages), by_heart=True)
    assert model.predict(["Go. Now.", "Go. Now. Go."]) == ["快走", "去现在去"]


def test_pieces_keep_every_token():
    text = "Mr. Lane left. He ran far, far away."
    (sentences,) = sentences_of(pa.array([text]))
    found = [" ".join(piece.tokens) for piece in cut(text, Segment().cut(text), sentences, 6)]
    assert found == ["Mr . Lane left .", "He ran far", ", far away ."]
    by_character = cut(text, text, sentences, 100)
    assert ["".join(piece.tokens) for piece in by_character] == sentences


def test_bleu_is_sacrebleus(cli, folder, model, save):
    rows = [
        ("The bus is late.", "公交車晚點了。"),
        ("I don't like cold soup.", "我不爱喝凉的汤。"),
        ("I don't like cold soup.", "我不喜欢冷汤。"),
        ("The tea is hot.", ""),
    ]
    path = save("test.tsv", "".join(f"{text}\t{target}\n" for text, target in rows))
    reading = "--text", 1, "--target", 2, "--no-header"
    scores = json.loads(cli("evaluate", folder, path, *reading, "--beam", 2, "--json").stdout)
    one, two, three = (OpenCC("t2s").convert(target) for _, target in rows[:3])
    said = [KNOWN[text] for text, _ in rows[:3]]
    single = sacrebleu.corpus_bleu(said, [[one, two, three]], tokenize="zh").score
    several = sacrebleu.corpus_bleu(said[:2], [[one, two], [one, three]], tokenize="zh").score
    assert 0 < single < several < 100
    assert (scores["bleu"], scores["bleu_all_references"]) == pytest.approx((single, several))
    assert [scores[key] for key in ("pairs", "sentences", "without_target", "beam")] == [3, 2, 1, 2]
    assert "--target" in cli("evaluate", folder, save("a.txt", "Hello.\n"), ok=False).stderr


def test_a_perfect_score_is_exactly_100(model, build):
    scores = model.evaluate(build(list(KNOWN.items())))
    assert scores["bleu"] == scores["bleu_all_references"] == 100


def test_predict_takes_files_and_corpora(cli, folder, corpus, pairs):
    answers = [
        [json.loads(line) for line in cli("predict", folder, *inputs).stdout.splitlines()]
        for inputs in ([pairs, "--text", 1, "--no-header", "--beam", 5], [corpus])
    ]
    assert answers[0] == answers[1] and len(answers[0]) == 60
    assert KNOWN.items() <= {(a["text"], a["translation"]) for a in answers[0]}


def test_the_plot_keeps_text_as_text(cli, folder, model, tmp_path):
    text = 'The <b>bus</b> & "$x$" is late.'
    printed = cli("attention", folder, text, "--out", tmp_path / "a.svg", "--json").stdout
    found = json.loads(printed)
    assert found["translation"] == "".join(found["target"]) == model.predict(text)
    assert "".join(found["source"]) == text.replace(" ", "")
    assert np.shape(found["weights"]) == (len(found["target"]), len(found["source"]))
    assert np.sum(found["weights"], axis=1) == pytest.approx(1, abs=1e-5)
    labels = [node.text for node in ElementTree.parse(tmp_path / "a.svg").findall(".//{*}text")]
    assert labels == found["source"] + found["target"]
    for wrong in ("", "tea " * 201):
        assert "1 to 200 tokens" in cli("attention", folder, wrong, ok=False).stderr


def test_unseen_sentences_are_translated_by_looking_at_the_right_word(build, train):
    words = dict(zip("abcdefgh", "甲乙丙丁戊己庚辛", strict=True))
    draw = random.Random(0)
    sentences = [draw.sample(list(words), draw.randint(3, 5)) for _ in range(400)]
    corpus = build([(" ".join(s), "".join(words[w] for w in reversed(s))) for s in sentences])
    rest, test = corpus.split(0.1)
    model = train(rest, valid=test, by_heart=True, epochs=8, learning_rate=0.01)
    bleu = model.evaluate(test, beam=1)["bleu"]
    assert bleu > 90
    assert bleu == pytest.approx(100 - 100 * min(epoch.valid_loss for epoch in model.history))
    assert model.attention("c a h e b").weights.argmax(axis=1).tolist() == [4, 3, 2, 1, 0]


def test_the_loss_is_torchs_and_leaves_out_unusable_pairs(build, train, monkeypatch, caplog):
    usable = [("a b c", "甲乙"), ("b", "丙丁甲乙")]
    corpus = build([*usable, ("a", None), ("c", ""), ("a b c a b", "甲"), ("b", "甲乙丙丁甲")])

    def check(learner, *_):
        model, network, end = (
            learner.translator,
            learner.model,
            learner.translator.target.special.end,
        )
        logits, wanted = [], []
        for text, target in usable:
            rows, ids = torch.tensor(model.source.rows(text.split())), model.target.ids([*target])
            source = network.encode(rows[None], torch.tensor([len(rows)]))
            decoded = network.decode(torch.tensor([[end, *ids]]), source, network.start(1))
            logits.append(network.logits(decoded.features[0]))
            wanted += [*ids, end]
        expected = torch.nn.CrossEntropyLoss(label_smoothing=0.1)(
            torch.cat(logits), torch.tensor(wanted)
        )
        loss, count = learner.loss(learner.batches.batch(0, 0))
        assert (loss.item(), count) == (pytest.approx(expected.item(), 1e-5), 8)
        gradients = (torch.autograd.grad(each, network.parameters()) for each in (loss, expected))
        torch.testing.assert_close(*gradients)
        return []

    monkeypatch.setattr(training, "fit", check)
    with caplog.at_level(logging.WARNING, "trainers"):
        train(corpus, by_heart=True, max_length=4, smoothing=0.1)
    assert "Leaving out 4 pairs" in caplog.text


def test_the_command_trains_once_and_repeatably(cli, corpus, train, tmp_path):
    small = "--dimension", 32, "--hidden", 32, "--epochs", 1, "--workers", 1, "--arch", "gru"
    command = "train", "translator", corpus, "--out", tmp_path, *small, "--precision", "float32"
    assert json.loads(cli(*command, "--valid", corpus, "--json").stdout)["held_out_bleu"] < 50
    assert "up to date" in cli(*command, "--valid", corpus).stderr
    models = trainers.load(tmp_path), train(corpus, arch="gru")
    torch.testing.assert_close(*(model.module.state_dict() for model in models), rtol=0, atol=0)


@pytest.mark.parametrize(
    "wrong",
    [{"target_unit": "byte"}, {"arch": "bag"}, {"heads": 5}, {"smoothing": 1}, {"unit": "char"}],
)
def test_a_wrong_setting_is_named_and_leaves_no_folder(corpus, train, tmp_path, wrong):
    with pytest.raises(SettingError, match=next(iter(wrong))):
        train(corpus, tmp_path / "model", **wrong)
    assert not (tmp_path / "model").exists()


def test_other_mistakes(build, train, model, tmp_path):
    with pytest.raises(SettingError, match="--text 1 --target 2"):
        train(build(from_records(["no target"])))
    with pytest.raises(InputError, match="Every pair"):
        train(build([("a b", "甲")]), max_length=1)
    with pytest.raises(SettingError, match="source_unit to char"):
        train(from_records([{"text": "not cut", "target": "没切"}]).write(tmp_path))
    with pytest.raises(SettingError, match="min_count=9"):
        train(few := build([("a b", "甲")]), min_count=9)
    with pytest.raises(InputError, match="is empty"):
        train(few, valid=few.split(1e-9)[1])
    for beam in (0, 2.5, None):
        with pytest.raises(SettingError, match="beam must be from 1"):
            model.predict("Hello.", beam)


def test_buckets_leave_little_padding_on_either_side(build):
    sizes = [(source, target) for source in (1, 9) for target in (2, 20)] * 8
    corpus = build([(f"w{n} " * source, "字" * target) for n, (source, target) in enumerate(sizes)])
    batches = trainers.SequenceDataset(corpus, 8, targets="target", bucket=True)
    shapes = [(batch.ids.shape[1], batch.targets.shape[1]) for batch in batches]
    assert sorted(shapes) == sizes[:4]
