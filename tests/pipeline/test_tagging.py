import itertools
import re

import pytest

from pipeline import Entity, TagScheme, smallest_tokens

# Each scheme as a grammar over its tags, with a space after each.
GRAMMARS = {
    "BIO": ("BI", r"O |B-(\w) (I-\2 )*"),
    "BIOES": ("BIES", r"O |S-\w |B-(\w) (I-\2 )*E-\2 "),
    "BMES": ("BMES", r"O |S-\w |B-(\w) (M-\2 )*E-\2 "),
    "BILOU": ("BILU", r"O |U-\w |B-(\w) (I-\2 )*L-\2 "),
}


@pytest.mark.parametrize("name", GRAMMARS)
def test_a_scheme_accepts_just_its_grammar_and_spells_its_entities_back(name):
    letters, grammar = GRAMMARS[name]
    scheme, tags = TagScheme(name), ["O", *(f"{a}-{b}" for a in letters for b in "xy")]
    for length in range(5):
        for row in map(list, itertools.product(tags, repeat=length)):
            is_legal = re.fullmatch(f"({grammar})*", "".join(f"{tag} " for tag in row))
            assert (scheme.fault(row) is None) == bool(is_legal), row
            if is_legal:
                assert scheme.tags(scheme.entities(row), length) == row


@pytest.mark.parametrize(
    ("tags", "scheme"),
    [
        ("O O B-PER I-PER", ("BIO", "-")),
        ("O B_PER E_PER S_LOC", ("BIOES", "_")),
        ("B-PER M-PER E-PER", ("BMES", "-")),
        ("B M E S", ("BMES", "")),
        ("U-LOC B-PER L-PER", ("BILOU", "-")),
        ("B-PER O " * 9 + "E-PER", ("BIO", "-")),
        ("NOUN VERB X", None),
        ("M P NN VV", None),
        ("S V O", None),
        ("A B B", None),
    ],
)
def test_schemes_are_told_from_tags_that_stand_alone(tags, scheme):
    counts = {tag: tags.split().count(tag) for tag in tags.split()}
    assert TagScheme.recognise(counts) == scheme


def test_a_tag_that_continues_nothing_begins_an_entity():
    assert TagScheme.entities(["I-a", "I-b", "E-b", "I-b"]) == [
        Entity(0, 1, "a"),
        Entity(1, 3, "b"),
        Entity(3, 4, "b"),
    ]


def test_smallest_tokens():
    text = "去 Zoe\u0308's \x00\u200b3D店👍🏽"
    tokens = [text[start:end] for start, end in smallest_tokens(text)]
    assert tokens == ["去", "Zoe\u0308", "'", "s", "3D", "店", "👍🏽"]
