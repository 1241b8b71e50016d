"""Devices, precision, threads and random numbers, without lasting changes to torch's state."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import torch

from pipeline import SettingError, available_cores
from trainers.training.ranks import launcher_number

PRECISIONS = ("auto", "float32", "bfloat16", "float16")


def choose_device(name: str) -> torch.device:
    """The named device. `auto` is a GPU where there is one, and under `torchrun` one per rank."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and (gpus := torch.cuda.device_count()):
        if (ranks := launcher_number("LOCAL_WORLD_SIZE", 1)) > gpus:
            raise SettingError(
                f"{ranks} ranks need a GPU each, and this machine has {gpus}. "
                "Lower --nproc-per-node, or use --device cpu."
            )
        return torch.device("cuda", launcher_number("LOCAL_RANK", torch.cuda.current_device()))
    kind, _, number = name.partition(":")
    devices = {"cpu": 1, "cuda": torch.cuda.device_count()}.get(kind, 0)
    if (number or "0") not in map(str, range(devices)):
        raise SettingError(f"There is no device {name!r} here. Use auto, cpu, cuda or cuda:N.")
    return torch.device(name)


def current(device: torch.device) -> AbstractContextManager[object]:
    """Within this, `device` is the thread's GPU, as NCCL and pinning need. A CPU needs nothing."""
    return torch.cuda.device(device if device.type == "cuda" else -1)


def choose_precision(name: str, device: torch.device) -> torch.dtype:
    """The type to multiply in. `auto` is one that the hardware has, as emulation is slow."""
    if name == "float16" and device.type == "cpu":
        raise SettingError("float16 needs a GPU. On a CPU, use auto, float32 or bfloat16.")
    if name != "auto":
        return getattr(torch, name)
    if device.type == "cuda":
        is_ampere_or_later = torch.cuda.get_device_capability(device) >= (8, 0)
        return torch.bfloat16 if is_ampere_or_later else torch.float16
    capabilities = torch.cpu.get_capabilities()
    is_native = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return torch.bfloat16 if is_native else torch.float32


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Use `count` threads, or torch's own number if this rank's share of the cores allows it."""
    before, ranks = torch.get_num_threads(), launcher_number("LOCAL_WORLD_SIZE", 1)
    share = max(available_cores() // ranks, 1)
    is_torchruns = ranks > 1 and before == 1  # It sets one thread, however many cores there are.
    torch.set_num_threads(count or (share if is_torchruns else min(before, share)))
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def memory_errors(*settings: str) -> Iterator[None]:
    """Turn a refused allocation into advice to lower these settings."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # On a CPU torch has no class of its own for this.
        is_typed = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not is_typed and "DefaultCPUAllocator" not in str(error):
            raise
        raise SettingError(f"Out of memory. Lower one of: {', '.join(settings)}.") from error


@contextmanager
def seeded(device: torch.device, *key: int) -> Iterator[None]:
    """Make torch's random numbers a function of `key`, so that no checkpoint need hold them."""
    seed = int(np.random.SeedSequence(key).generate_state(1)[0])
    gpus = [device.index or 0] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu].manual_seed(seed)
        yield
