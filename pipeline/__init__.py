from pipeline.engine.workers import available_cores
from pipeline.errors import *  # noqa: F403
from pipeline.kernels.intrinsics import prefetch
from pipeline.kernels.jit import kernel

__all__ = ["available_cores", "kernel", "prefetch"]
