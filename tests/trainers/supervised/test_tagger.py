import json
import random

import pytest
import torch

import trainers
from pipeline import InputError, Map, SettingError, TagScheme, read

SMALL = {"dimension": 16, "hidden": 16, "epochs": 10, "batch_size": 16, "learning_rate": 0.02}
SMALL |= {"workers": 1, "precision": "float32"}

PEOPLE = ["Ada Lane", "Bo", "Cy de Vries", "Dee Marsh"]
PLACES = ["York", "New Leith", "Oslo"]
FRAMES = [
    "{P} did n't visit {L} .",
    "in {L} , {P} 's dog slept",
    "we met {P} {P} today",
    "it rained",
]


def train(corpus, out=None, **settings):
    return trainers.train_tagger(corpus, out, **SMALL | settings)


def sentences(count, scheme="BIO", seed=0, people=PEOPLE, places=PLACES, frames=FRAMES):
    draw, records = random.Random(seed), []
    for frame in draw.choices(frames, k=count):
        tokens, entities = [], []
        for word in frame.split():
            label, names = {"{P}": ("PER", people), "{L}": ("LOC", places)}.get(word, ("", [word]))
            start, tokens = len(tokens), tokens + draw.choice(names).split()
            entities += [(start, len(tokens), label)] * bool(label)
        records.append((tokens, TagScheme(scheme).tags(entities, len(tokens))))
    return records


def as_conll(records):
    return "\n".join("".join(f"{a} {b}\n" for a, b in zip(*row, strict=True)) for row in records)


@pytest.fixture(scope="module")
def tagged(build, tmp_path_factory):
    def make(records, **options):
        path = tmp_path_factory.mktemp("raw") / "train.conll"
        path.write_text(as_conll(records), "utf-8")
        return build(read(path), keep_duplicates=True, **options)

    return make


@pytest.fixture(scope="module")
def corpus(tagged):
    return tagged(sentences(120), lowercase=True)


@pytest.fixture(scope="module")
def model(corpus, tmp_path_factory):
    train(corpus, folder := tmp_path_factory.mktemp("tagger"))
    return trainers.load(folder)


def test_entities_are_offsets_into_the_callers_text(model):
    text = "  \u200bＡｄａ   Lane didn’t\tvisit NEW LEITH.\r\n"
    answer = model.predict(text)
    assert answer["tokens"] == ["Ａｄａ", "Lane", "did", "n’t", "visit", "NEW", "LEITH", "."]
    assert answer["tokens"] == [text[start:end] for start, end in answer["spans"]]
    assert answer["tags"] == ["B-PER", "I-PER", "O", "O", "O", "B-LOC", "I-LOC", "O"]
    assert answer["entities"] == [
        {"start": 3, "end": 13, "label": "PER", "text": "Ａｄａ   Lane"},
        {"start": 27, "end": 36, "label": "LOC", "text": "NEW LEITH"},
    ]


def test_each_text_gets_one_answer_whatever_its_batch(model):
    texts = ["we met Bo Ada Lane today", "", None, " ", "in Oslo , " * 2000, "it rained"]
    assert model.predict(texts) == [model.predict([text])[0] for text in texts]
    assert (model.predict([]), model.tag([[]])) == ([], [[]])
    with pytest.raises(InputError, match="use predict"):
        model.tag(["it rained"])


def test_scores_count_whole_entities_in_any_scheme(model, save):
    records = sentences(40, "BIOES", seed=1)
    assert model.evaluate(save("a.conll", as_conll(records)))["accuracy"] == 1
    tokens = ["Ada", "Lane", "did", "n't", "visit", "York", "."]
    gold = ["B-PER", "B-PER", "O", "O", "O", "B-LOC", "O"]
    scores = model.evaluate(save("b.conll", as_conll([(tokens, gold)] * 2)))
    assert (scores["precision"], scores["recall"], scores["f1"]) == (1 / 2, 1 / 3, 2 / 5)
    assert (scores["accuracy"], scores["records"], scores["entities"]) == (6 / 7, 2, 6)
    assert [row["f1"] for row in scores["classes"].values()] == [1, 0]
    with pytest.raises(InputError, match="--format conll"):
        model.evaluate(save("c.txt", "it rained"))
    with pytest.raises(InputError, match="none of this model's tags"):
        model.evaluate(save("d.conll", "it PRON\nrained VERB\n"))


@pytest.mark.parametrize("scheme", ["BIO", "BIOES", "BMES"])
def test_even_random_weights_give_legal_tags(tagged, scheme):
    model = train(tagged(sentences(20, scheme)), epochs=1)
    with torch.no_grad():
        for weight in model.module.parameters():
            weight.normal_(std=3, generator=torch.Generator().manual_seed(0))
    answers = model.tag([tokens for tokens, _ in sentences(60, seed=2)])
    assert len({tag for tags in answers for tag in tags}) > 2
    assert [tags for tags in answers if TagScheme(scheme).fault(tags)] == []


def test_a_tagger_of_characters_cuts_raw_text_into_characters(tagged, build):
    words = {"people": ["王 小 明", "李 华"], "places": ["北 京", "青 禾 市"]}
    frames = ["{P} 1 9 岁 去 {L}", "{L} 的 {P} 说"]
    model = train(tagged(sentences(100, "BMES", frames=frames, **words)))
    answer = model.predict("李华１９岁去青禾市")
    assert answer["tags"] == ["B-PER", "E-PER", *"OOOO", "B-LOC", "M-LOC", "E-LOC"]
    assert model.settings["pairs"] > 0
    (stored,) = model.predict_files(build(["李华19岁去青禾市"]))
    assert stored["tags"] == answer["tags"]


def test_raw_english_is_cut_as_the_training_tokens_are(tagged):
    tokens = ["Mr.", "Bo", "isn't", "a", "well", "-", "known", "U.S.", "cook", "."]
    model = train(tagged([(tokens, ["NOUN", "X"] * 5)]), epochs=1)
    assert model.predict("Mr. Bo isn't a well-known U.S. cook.")["tokens"] == tokens


def test_parts_of_speech_of_unseen_words_follow_their_endings(tagged):
    draw, endings = random.Random(0), {"ing": "VERB", "ly": "ADV", "ness": "NOUN"}

    def sentence():
        chosen = draw.choices(list(endings), k=4)
        stems = ("".join(draw.choices("abcdfhkmoprtu", k=5)) for _ in chosen)
        return [a + b for a, b in zip(stems, chosen, strict=True)], [endings[b] for b in chosen]

    model = train(tagged([sentence() for _ in range(100)]), epochs=6)
    scores = model.evaluate(tagged([sentence() for _ in range(30)]))
    assert scores["accuracy"] > 0.95
    assert "f1" not in scores
    assert "entities" not in model.predict("zooming")


def test_unseen_words_are_known_by_their_vectors(tagged, vectors, tmp_path):
    words = [f"w{chr(0x4E00 + number)}" for number in range(44)]
    meanings = vectors({word: (number % 2, 1 - number % 2) for number, word in enumerate(words)})
    records = [([word], ["AB"[number % 2] * 2]) for number, word in enumerate(words)]
    train(tagged(records[:40]), tmp_path, vectors=meanings)
    assert trainers.load(tmp_path).tag([[word] for word in words[40:]]) == [["AA"], ["BB"]] * 2


def test_spans_train_a_tagger_that_cuts_as_their_reader_does(build, save):
    value = {"text": "去北京see-you", "spans": [[1, 3, "LOC"]]}
    path = save("a.jsonl", f"{json.dumps(value)}\n" * 30)
    answer = train(build(read(path, format="spans"), keep_duplicates=True)).predict(value["text"])
    assert answer["tokens"] == ["去", "北", "京", "see", "-", "you"]
    assert answer["entities"] == [{"start": 1, "end": 3, "label": "LOC", "text": "北京"}]


def test_a_resumed_run_ends_with_the_same_weights(corpus, interrupt, tmp_path):
    interrupt(lambda: train(corpus, tmp_path, epochs=2, checkpoint_seconds=0))
    resumed, whole = (train(corpus, out, epochs=2).module.state_dict() for out in (tmp_path, None))
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("tags", "message"),
    [(["B-X"], "line 4 .* 2 tokens but 1 tags"), (["O", "I-X"], "I-X cannot follow O")],
)
def test_tags_that_a_function_spoilt_are_named(save, tmp_path, tags, message):
    spoil = Map(lambda record: record | {"tags": tags} if record["line"] > 1 else record)
    corpus = (read(save("a.conll", "a B-X\nb O\n\n" * 2)) | spoil).write(tmp_path / "corpus")
    with pytest.raises(InputError, match=message):
        train(corpus)


def test_a_corpus_without_tags_is_refused(build):
    with pytest.raises(SettingError, match="--format conll"):
        train(build(["no tags"]))
