"""Devices, precision, threads and random numbers, without lasting changes to torch's state."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from pipeline import SettingError, available_cores


def choose_device(name: str) -> torch.device:
    """The named device; `auto` is a GPU where there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    devices = {"cpu": 1, "cuda": torch.cuda.device_count()}.get(kind, 0)
    if (number or "0") not in map(str, range(devices)):
        raise SettingError(f"There is no device {name!r} here. Use auto, cpu, cuda or cuda:N.")
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Use `count` threads, or torch's own number if the process may use that many cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(count or min(before, available_cores()))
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
