"""The processes that train one model. This is the case of one; `group` has that of several."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


class Ranks:
    """Every rank must call `sum`, `gather` and `first` in the same order."""

    rank = 0
    size = 1

    def share(self, items: Iterable[T]) -> Iterator[T]:
        """This rank's items. Each item goes to exactly one rank."""
        return islice(items, self.rank, None, self.size)

    def sum(self, *numbers: float) -> list[float]:
        """Each number, added up over the ranks."""
        return list(numbers)

    def gather(self, value: T) -> list[T]:
        """Every rank's value, in the order of the ranks."""
        return [value]

    def first(self, value: T) -> T:
        """The value of rank 0."""
        return value


def joined() -> AbstractContextManager[Ranks]:
    """The ranks of the caller's process group, or else those that `torchrun` started."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        size = distributed.get_world_size()
    else:
        size = launcher_number("WORLD_SIZE", 1)
    if size == 1:
        return nullcontext(Ranks())
    from trainers.training.group import join

    return join()


def launcher_number(name: str, default: int) -> int:
    """One of the numbers that `torchrun` puts in the environment."""
    is_launched = {"RANK", "WORLD_SIZE", "MASTER_ADDR"} <= os.environ.keys()
    return int(os.environ.get(name, default)) if is_launched else default
