"""The books of a run: read + added = kept + dropped."""

import warnings
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

from pipeline.errors import CorpusWarning, InputError

#: Dropped by a reader, yet nothing is wrong with the file.
_NOT_BAD = ("missing_text", "repeated_header")
_WARN_AT_SHARE, _WARN_FROM_RECORDS = 0.9, 10


@dataclass
class StageCounts:
    name: str
    seen: int = 0
    added: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    notes: Counter[str] = field(default_factory=Counter)
    #: Summed over all workers.
    seconds: float = field(default=0.0, compare=False)

    def include(self, other: Self) -> None:
        self.seen += other.seen
        self.added += other.added
        self.dropped += other.dropped
        self.notes += other.notes
        self.seconds += other.seconds


@dataclass
class Counts:
    """The counts of each stage, after those of reading."""

    stages: list[StageCounts]
    kept: int = 0
    #: Where the first unreadable record is, and what is wrong with it.
    first_bad: str | None = None

    @classmethod
    def zero(cls, names: list[str]) -> Self:
        return cls([StageCounts(name) for name in ("read", *names)])

    @property
    def read(self) -> int:
        return self.stages[0].seen

    @property
    def added(self) -> int:
        return sum(stage.added for stage in self.stages)

    @property
    def dropped(self) -> dict[str, int]:
        """From reason to count."""
        return dict(sum((stage.dropped for stage in self.stages), Counter()).most_common())

    @property
    def bad(self) -> int:
        """The records that could not be read."""
        return sum(n for reason, n in self.stages[0].dropped.items() if reason not in _NOT_BAD)

    @property
    def conflicts(self) -> int:
        return sum(stage.notes["conflicts"] for stage in self.stages)

    def include(self, other: Self) -> None:
        self.kept += other.kept
        self.first_bad = self.first_bad or other.first_bad
        for ours, theirs in zip(self.stages, other.stages, strict=True):
            ours.include(theirs)

    def to_json(self) -> dict[str, Any]:
        return {
            "read": self.read,
            "added": self.added,
            "kept": self.kept,
            "dropped": self.dropped,
            "conflicts": self.conflicts,
            "first_bad": self.first_bad,
            "stages": [vars(stage) | {"seconds": round(stage.seconds, 4)} for stage in self.stages],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        stages = [
            StageCounts(**stage | {key: Counter(stage[key]) for key in ("dropped", "notes")})
            for stage in data["stages"]
        ]
        return cls(stages, data["kept"], data["first_bad"])

    def check(self, max_bad: float) -> None:
        """Fail if too much was unreadable. A short input counts as 100 records."""
        if self.bad > max_bad * max(self.read, 100) or 0 < self.bad == self.read:
            raise InputError(
                f"{self._unreadable()} Check the format and the encoding. To go on without them, "
                f"raise --max-bad (max_bad in Python) from {max_bad:g}."
            )

    def warn(self) -> None:
        messages = [f"{self._unreadable()} They are left out."] if self.bad else []
        for stage in self.stages:
            dropped = stage.dropped.total()
            if stage.seen >= _WARN_FROM_RECORDS and dropped >= _WARN_AT_SHARE * stage.seen:
                reason = stage.dropped.most_common(1)[0][0]
                messages.append(
                    f"{stage.name} dropped {dropped:,} of {stage.seen:,} records ({reason})."
                )
        for message in messages:
            warnings.warn(message, CorpusWarning, stacklevel=4)

    def _unreadable(self) -> str:
        return (
            f"{self.bad:,} of {self.read:,} records could not be read. "
            f"The first is {self.first_bad}."
        )
