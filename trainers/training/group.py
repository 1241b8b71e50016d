"""Several ranks, joined by torch.distributed for the length of one run.

A run has process groups of its own. A rank that fails leaves its message in the store and closes
them, which wakes every rank that waits for it. The caller's group is never disturbed.
"""

import gc
import logging
import os
import socket
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from functools import cache
from itertools import count
from threading import Timer
from typing import Any, TypeVar

import torch
from torch import distributed

from trainers.training.learner import TrainingError
from trainers.training.ranks import Ranks

log = logging.getLogger("trainers")

T = TypeVar("T")

_QUIET_SECONDS = 10
_STILL_WAITING = (
    "Waiting for the other ranks: every one must call the trainer. To train in this process "
    "alone, make no process group and unset WORLD_SIZE."
)
_JOINING = timedelta(minutes=30)
_WAITING = timedelta(days=30)  # Rank 0 may be training alone.
_FAILURE = "failure"
_runs = count()


class Group(Ranks):
    def __init__(self) -> None:
        self.rank, self.size = distributed.get_rank(), distributed.get_world_size()
        self._groups: list[Any] = [distributed.new_group(backend="gloo", timeout=_JOINING)]
        self._groups[0].set_timeout(_WAITING)
        self.store = self._groups[0].get_group_store()

    def sum(self, *numbers: float) -> list[float]:
        totals = torch.tensor(numbers, dtype=torch.float64)
        with _exchange():
            distributed.all_reduce(totals, group=self._groups[0])
        return totals.tolist()

    def gather(self, value: T) -> list[T]:
        values = [value] * self.size
        with _exchange():
            distributed.all_gather_object(values, value, group=self._groups[0])
        return values

    def first(self, value: T) -> T:
        values = [value]
        with _exchange():
            distributed.broadcast_object_list(values, src=0, group=self._groups[0])
        return values[0]

    def gradient_group(self, device: torch.device) -> Any:
        """A group for tensors on this kind of device."""
        places = self.gather((socket.gethostname(), device))
        if len(kinds := {each.type for _, each in places}) > 1:
            raise TrainingError(f"The ranks are on {' and '.join(sorted(kinds))}. Name one device.")
        is_nccl = device.type == "cuda" and distributed.is_nccl_available()
        if is_nccl and len(set(places)) < self.size:
            raise TrainingError("Ranks cannot share a GPU. With --device cuda each takes its own.")
        self._groups.append(distributed.new_group(backend="nccl" if is_nccl else "gloo"))
        return self._groups[-1]

    def close(self) -> None:
        while self._groups:
            distributed.destroy_process_group(self._groups.pop())


@contextmanager
def join() -> Iterator[Group]:
    with ExitStack() as stack:
        group = _connect(stack)
        try:
            yield group
            group.sum(0)  # No rank goes on before the model is saved.
        except Exception as error:
            cause = _first_failure(group, error)
            # The sockets close with the last reference to their group.
            traceback.clear_frames(error.__traceback__)
            gc.collect()
            if cause and isinstance(error, _LostRankError | RuntimeError):
                raise TrainingError(cause) from error
            raise


def _connect(stack: ExitStack) -> Group:
    reminder = Timer(_QUIET_SECONDS, log.warning, [_STILL_WAITING])
    reminder.start()
    try:
        if not distributed.is_initialized():
            store, rank, size = _rendezvous()
            # The store outlives runs and restarts, and still holds their addresses.
            run = f"corpusmill/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}/{next(_runs)}"
            own = distributed.PrefixStore(run, store)
            distributed.init_process_group("gloo", None, _JOINING, size, rank, own)
            stack.callback(distributed.destroy_process_group)
        group = Group()
    except RuntimeError as error:
        raise TrainingError(
            f"The ranks could not meet. Every one of them must call the trainer. ({error})"
        ) from error
    finally:
        reminder.cancel()
    stack.callback(group.close)
    return group


@cache
def _rendezvous() -> tuple[distributed.Store, int, int]:
    return next(distributed.rendezvous("env://", timeout=_JOINING))


class _LostRankError(TrainingError):
    pass


@contextmanager
def _exchange() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        traceback.clear_frames(error.__traceback__)
        raise _LostRankError("Another rank has stopped. Run it again to resume.") from error


def _first_failure(group: Group, error: Exception) -> str | None:
    """The message of a rank that failed before this one. If none did, leave this one's."""
    own = f"Rank {group.rank} failed: {str(error) or type(error).__name__}"
    with suppress(RuntimeError):  # The store may have gone with the rank that kept it.
        if (first := group.store.compare_set(_FAILURE, "", own).decode()) != own:
            return first
    return None
