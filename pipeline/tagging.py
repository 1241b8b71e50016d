"""Tags that mark entities, or words, as runs of tokens: BIO, BIOES, BMES and BILOU."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import regex

OUTSIDE = "O"
#: Each scheme's letters for a token that begins, continues, ends or is the whole of an entity.
_LETTERS = {"BIO": "BIIB", "BIOES": "BIES", "BMES": "BMES", "BILOU": "BILU"}
_ROLES = dict(zip("BIMELSU", "BIIEESS", strict=True))
_TAG = re.compile(r"([BIMELSU])(?:([-_])(.+))?")
_SMALLEST_TOKEN = regex.compile(
    r"[[\p{L}\p{N}]--\p{Han}][[\p{L}\p{N}\p{M}]--\p{Han}]*|(?![\s\p{Cc}\p{Cf}])\X", regex.V1
)


class Entity(NamedTuple):
    """The tokens from `start` up to, but without, `end`."""

    start: int
    end: int
    label: str


class TagScheme(NamedTuple):
    """How a data set spells its entities' tags."""

    name: str = "BIO"
    separator: str = "-"

    @classmethod
    def recognise(cls, counts: Mapping[str, int]) -> Self | None:
        """From how often each tag occurs; None for tags that stand alone, as parts of speech do.

        The majority decides, so that a stray tag is found wrong, not all the others.
        """
        letters, separators = Counter[str](), Counter[str]()
        for tag, count in counts.items():
            if match := _TAG.fullmatch(tag):
                letters[match[1]] += count
                separators[match[2] or ""] += count
        share = (letters.total() + counts.get(OUTSIDE, 0)) / max(sum(counts.values()), 1)
        if not letters:
            return cls() if share == 1 else None
        has_labels = separators.total() > separators[""]
        # A bare letter may well be a tag of another kind.
        if not (share > 0.5 if has_labels else share > 0.9 and letters["B"]):
            return None
        closing = sum(letters[letter] for letter in "MELSU")
        name = "BMES" if letters["M"] > letters["I"] else "BIOES"
        if letters["L"] + letters["U"] > letters["E"] + letters["S"]:
            name = "BILOU"
        is_open = not closing or 4 * closing < letters["B"]
        return cls("BIO" if is_open else name, separators.most_common(1)[0][0])

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(tag: str) -> tuple[str, str]:
        """The role in BIOES terms, or "" for a tag that has none; and the entity's label."""
        if match := _TAG.fullmatch(tag):
            return _ROLES[match[1]], match[3] or ""
        return (OUTSIDE if tag == OUTSIDE else ""), ""

    def fault(self, tags: Sequence[str]) -> tuple[int, str] | None:
        """The position of the first tag that breaks this scheme, and what is wrong with it."""
        closes, inside = self.name != "BIO", None
        for at, tag in enumerate(tags):
            if tag == OUTSIDE and inside is None:
                continue
            role, label = self.parse(tag)
            if not role or (role in "ES" and not closes):
                return at, f"{tag} is no {self.name} tag"
            continues = role in "IE"
            if (continues and label != inside) or (closes and not continues and inside is not None):
                place = f"follow {tags[at - 1]}" if at else "start a sentence"
                return at, f"{tag} cannot {place} in {self.name}"
            inside = label if role in "BI" else None
        if closes and inside is not None:
            return len(tags) - 1, f"{tags[-1]} cannot end a sentence in {self.name}"
        return None

    @classmethod
    def entities(cls, tags: Iterable[str]) -> list[Entity]:
        """The entities of a sentence in any scheme. A tag that continues nothing begins one."""
        found: list[Entity] = []
        inside = None
        for at, (role, label) in enumerate(map(cls.parse, tags)):
            if role in ("I", "E") and label == inside:
                found[-1] = Entity(found[-1].start, at + 1, label)
            elif role not in (OUTSIDE, ""):
                found.append(Entity(at, at + 1, label))
            inside = label if role in ("B", "I") else None
        return found

    def tags(self, entities: Iterable[Entity], length: int) -> list[str]:
        """The reverse of `entities`, for a sentence of `length` tokens."""
        tags = [OUTSIDE] * length
        first, inner, last, single = tuple(_LETTERS[self.name])
        for start, end, label in entities:
            letters = first + inner * (end - start - 2) + last if end - start > 1 else single
            suffix = label and (self.separator or "-") + label
            tags[start:end] = [letter + suffix for letter in letters]
        return tags


def smallest_tokens(text: str, start: int = 0, end: int | None = None) -> list[tuple[int, int]]:
    """Where each Han character, mark, and run of other letters and digits starts and ends."""
    return [match.span() for match in _SMALLEST_TOKEN.finditer(text, start, end)]
