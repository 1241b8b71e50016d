"""A corpus's tags, and the classes that the network learns in their place."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pipeline import TagScheme, Vocabulary
from trainers.supervised.crf import legal_transitions


@dataclass
class TagSet:
    """Entities are learnt as BIOES whatever their `scheme`, as marking their ends helps."""

    classes: list[str]
    #: None for tags that stand alone.
    scheme: TagScheme | None

    @classmethod
    def of(cls, tags: Vocabulary) -> Self:
        scheme = TagScheme.recognise(dict(zip(tags.words, tags.counts.tolist(), strict=True)))
        if scheme is None:
            return cls(sorted(tags.words), None)
        labels = {label for role, label in map(scheme.parse, tags.words) if role not in "O"}
        classes = [_class(role, label) for label in sorted(labels) for role in "BIES"]
        return cls(["O"] * ("O" in tags) + classes, scheme)

    @cached_property
    def legal(self) -> np.ndarray:
        if self.scheme is None:
            return np.zeros((len(self.classes) + 1,) * 2, np.float32)
        return legal_transitions(self.classes)

    def targets(self, tags: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Whether each tag continues an entity; and its class if the next does not, and does."""
        ids = {name: number for number, name in enumerate(self.classes)}
        if self.scheme is None:
            return np.zeros(len(tags), np.int64), np.array([[ids[tag]] * 2 for tag in tags])
        parts = list(map(self.scheme.parse, tags))
        roles = {"B": "SB", "S": "SB", "I": "EI", "E": "EI", "O": "OO"}
        classes = [[ids[_class(new, label)] for new in roles[role]] for role, label in parts]
        return np.array([role in "IE" for role, _ in parts], np.int64), np.array(classes)

    def knows(self, tag: str) -> bool:
        if self.scheme is None:
            return tag in self.classes
        return _class(*self.scheme.parse(tag)) in self.classes

    def spell(self, path: Sequence[int]) -> list[str]:
        """Classes as the corpus would have tagged them."""
        return self.respell([self.classes[number] for number in path])

    def respell(self, tags: list[str]) -> list[str]:
        """Tags of any scheme in this one."""
        return self.scheme.tags(self.scheme.entities(tags), len(tags)) if self.scheme else tags


def _class(role: str, label: str) -> str:
    return f"{role}-{label}" if label else role
