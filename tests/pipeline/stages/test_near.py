import random
import re
from itertools import pairwise

import pyarrow as pa
import pytest

from pipeline import Dedupe, NearDedupe, Recipe, SettingError, default_stages, from_records
from pipeline.kernels.shingles import shingles

pytestmark = pytest.mark.filterwarnings("ignore::pipeline.CorpusWarning")
HAN = [chr(point) for point in range(0x4E00, 0x5A00)]
WORDS = [f" w{number} " for number in range(3000)]


def shingle_set(text):
    units = re.findall(r"[a-z0-9]+|[一-鿿]", text.lower())
    return {tuple(units[i : i + 5]) for i in range(max(len(units) - 4, 1))}


def jaccard(one, other):
    one, other = shingle_set(one), shingle_set(other)
    return len(one & other) / len(one | other)


def planted(count, seed=0):
    """Texts, and then a copy of each with some units replaced."""
    draw, originals, copies = random.Random(seed), [], []
    for _ in range(count):
        alphabet = draw.choice([HAN, WORDS, HAN + WORDS])
        units = draw.choices(alphabet, k=draw.randint(60, 300))
        originals.append("".join(units))
        for _ in range(draw.choice([1, 1, 2, 4, 8, 16])):
            units[draw.randrange(len(units))] = draw.choice(alphabet)
        copies.append("".join(units))
    return originals, copies


def test_shingles_equal_a_plain_reference():
    texts = [*planted(20)[0], *planted(20)[1], "短", "Two, WORDS", "two words"]
    hashes, offsets = shingles(pa.array(texts), 5)
    sets = [set(hashes[a:b].tolist()) for a, b in pairwise(offsets)]
    for one, ours in zip(texts, sets, strict=True):
        for other, theirs in zip(texts, sets, strict=True):
            assert len(ours & theirs) == len(shingle_set(one) & shingle_set(other))


@pytest.mark.parametrize("threshold", [0.8, 0.6])
def test_planted_edits_are_found_named_and_measured(threshold):
    originals, copies = planted(600)
    stream = from_records(originals + copies) | NearDedupe(threshold)
    drops = {drop["record"] - 601: drop for drop in stream.drops()}
    truth = [jaccard(*pair) for pair in zip(originals, copies, strict=True)]
    alike = [number for number, value in enumerate(truth) if value >= threshold + 0.1]
    assert len(alike) > 100
    assert sum(number in drops for number in alike) >= 0.98 * len(alike)
    for number, drop in drops.items():
        assert drop["duplicate_of"]["record"] == number + 1
        assert truth[number] > threshold - 0.15
        assert float(drop["detail"].split()[1]) == pytest.approx(truth[number], abs=0.13)


def test_chunks_spills_workers_and_appends_change_nothing(save, tmp_path, small_chunks):
    originals, copies = planted(150)
    lines = originals + copies + [text + "（转载）" for text in copies]
    random.Random(0).shuffle(lines)
    paths = [save("1.txt", "\n".join(lines[:250])), save("2.txt", "\n".join(lines[250:]))]
    recipe = Recipe(stages=default_stages(near_duplicates=True))
    records, drops = list(recipe.stream(*paths)), list(recipe.stream(*paths).drops())
    small_chunks(5000, 20_000, fingerprints=16)
    for path in paths:
        corpus = recipe.stream(path, encoding="utf-8").write(tmp_path / "c", append=True, workers=3)
    assert list(corpus) == records
    assert sorted(map(str, corpus.drops())) == sorted(map(str, drops))


def test_short_texts(column):
    texts = ["好评", "差评", "好评！", "👍", "👎", "?", "!", "OK", "ｏｋ"]
    assert column(from_records(texts) | NearDedupe()) == [
        "好评",
        "差评",
        "👍",
        "👎",
        "?",
        "!",
        "OK",
    ]


def test_distinct_short_texts_all_stay():
    stream = from_records([f"order {number}" for number in range(200_000)]) | NearDedupe()
    assert sum(map(len, stream.batches())) == 200_000


def test_a_repost_names_the_story():
    story = "".join(random.Random(0).choices(HAN, k=200))
    (drop,) = (from_records([story, story + "（转载）"]) | Dedupe() | NearDedupe()).drops()
    assert (drop["reason"], drop["duplicate_of"]["record"]) == ("near_duplicate", 1)


def test_different_labels_stay(column):
    rows = [{"text": "这家店的味道还算可以", "label": label} for label in ("pos", "neg", "pos")]
    assert column(from_records(rows) | NearDedupe(), "label") == ["pos", "neg"]


def test_a_threshold_that_cannot_be_searched():
    with pytest.raises(SettingError, match=r"from 0\.5 to 1"):
        NearDedupe(80)
