"""Precision, recall and F1."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from pipeline import Entity


@dataclass
class Tally:
    """For each class, how often it was the gold answer, the model's answer, and both."""

    gold: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    right: Counter[str] = field(default_factory=Counter)

    def add_pairs(self, pairs: Counter[tuple[str, str]]) -> None:
        """Counts of a gold answer with the model's."""
        for (gold, found), count in pairs.items():
            self.gold[gold] += count
            self.found[found] += count
            self.right[gold] += count * (gold == found)

    def add_entities(self, gold: list[Entity], found: list[Entity]) -> None:
        """Those of one sentence."""
        right = set(gold) & set(found)
        for counts, entities in ((self.gold, gold), (self.found, found), (self.right, right)):
            for entity in entities:
                counts[entity.label] += 1

    def overall(self) -> dict[str, float]:
        return _scores(self.right.total(), self.found.total(), self.gold.total())

    def by_class(self) -> dict[str, dict[str, Any]]:
        return {
            name: _scores(self.right[name], self.found[name], self.gold[name])
            | {"support": self.gold[name]}
            for name in sorted(self.gold.keys() | self.found.keys(), key=natural_order)
        }

    def macro_f1(self) -> float:
        """Over the classes that the gold answers or the model's hold, as in scikit-learn."""
        scores = [each["f1"] for each in self.by_class().values()]
        return sum(scores) / max(len(scores), 1)


def natural_order(name: str) -> tuple[int, str]:
    """Numbers by size, then the other names."""
    return (len(name) if name.isdecimal() else 1 << 30), name


def _scores(right: int, found: int, gold: int) -> dict[str, float]:
    return {
        "precision": right / max(found, 1),
        "recall": right / max(gold, 1),
        "f1": 2 * right / max(found + gold, 1),
    }
