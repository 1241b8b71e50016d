"""What a release stored opens whole in every later one, and answers as it did then.

Each folder of `released/` was written by that release and is never written again.
"""

import json
import shutil
from pathlib import Path

import pytest

import trainers
from pipeline import Corpus, Dedupe, NearDedupe, Normalize, RemoveRepeated, Segment, from_records

RELEASED = Path(__file__).parent / "released"
STORY = "城区公交线路将从下月起延长运营时间，末班车推迟到晚上十一点，方便夜间下班的市民回家"
ROWS = [
    {"text": STORY, "label": "news"},
    {"text": "The mill stood by the river.\nAll rights reserved", "label": "story"},
    {"text": "The mill stood by the river.\nAll rights reserved", "label": "story"},
    {"text": "市民今天来到青禾", "label": "news"},
]
TEXT = "市民今天来到青禾 by the river"
SENTENCES = ["The mill stood by the river.", "The city is new."]


def stream(rows):
    return from_records(rows) | Normalize() | Dedupe() | NearDedupe() | RemoveRepeated() | Segment()


def answers(folder):
    kind = folder.name.partition("-")[0]
    if kind == "corpus":
        corpus = Corpus(folder)
        corpus.verify()
        held_out = [record["record"] for record in corpus.split(0.5)[1]]
        return json.dumps([*corpus, *corpus.drops(), corpus.vocabulary().words, held_out])
    model = trainers.load(folder)
    return {
        "vectors": lambda: [*model["市民"].tolist(), *model["rivers"].tolist()],
        "generator": lambda: model.perplexity(TEXT),
        "classifier": lambda: model.probabilities([TEXT])[0].tolist(),
        "tagger": lambda: model.predict(TEXT)["tags"],
        "translator": lambda: model.predict(SENTENCES),
        "segmenter": lambda: Segment(folder).cut(TEXT),
    }[kind]()


@pytest.mark.parametrize("folder", sorted(RELEASED.glob("*/*/")), ids=lambda path: path.name)
def test_it_answers_as_it_did(folder):
    expected = json.loads((folder.parent / "answers.json").read_text("utf-8"))[folder.name]
    is_exact = not folder.name.startswith(("vectors", "generator", "classifier"))
    assert answers(folder) == (expected if is_exact else pytest.approx(expected, rel=1e-3))


@pytest.mark.parametrize("folder", sorted(RELEASED.glob("*/corpus")))
def test_an_append_is_deduped_against_its_fingerprints(folder, tmp_path):
    rows = [ROWS[0], ROWS[0] | {"text": f"{STORY}了"}, ROWS[1] | {"text": "All rights reserved"}]
    more = stream([*rows, ROWS[0] | {"text": "新的一天"}])
    corpus = more.write(shutil.copytree(folder, tmp_path / "corpus"), append=True)
    assert more.counts.dropped == {"duplicate": 1, "near_duplicate": 1, "repeated_lines": 1}
    assert len(corpus) == 4
