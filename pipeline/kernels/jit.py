"""The one way that corpusmill compiles a loop."""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.types import unliteral

Kernel = Callable[..., Any]


def kernel(function: Kernel | None = None, *, allocates: bool = False, **options: Any) -> Any:
    """Compile `function` to run without the GIL, and cache it where a folder is writable.

    Unless `allocates` is set, reference counting is off: passing tables between kernels is then
    free, but the kernel can neither create nor return an array. Bounds are never checked.
    """
    if function is None:
        return partial(kernel, allocates=allocates, **options)
    compiled = numba.njit(nogil=True, error_model="numpy", _nrt=allocates, **options)(function)
    with suppress(RuntimeError):  # No writable folder: compile in every process.
        compiled._cache = _Cache(function)
    return compiled


def inline(function: Kernel) -> Any:
    """Compile a small function that only kernels call. It melts into each caller."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    compiled = numba.njit(forceinline=True, error_model="numpy", **options)(function)
    # Numba would compile it again for each constant that it is called with.
    find = compiled.get_call_template
    compiled.get_call_template = lambda given, named: find(tuple(map(unliteral, given)), named)
    return compiled


class _Cache(FunctionCache):
    """Numba's cache, which by itself would miss an edit to a kernel called from another file."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return *super()._index_key(sig, codegen), _source_stamps(self._py_func.__module__)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base class first imports all of the compiler, which loading does not need.
        rtsys.initialize(target_context)
        try:
            if (loaded := self._load_overload(sig, target_context)) is not None:
                return loaded
        except Exception:  # It is damaged, or names a class that an upgrade has moved.
            with suppress(OSError):
                self.flush()
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs the cache, not the run.
            super().save_overload(sig, data)


@cache
def _announce_compiling() -> None:
    logging.getLogger("pipeline").info("Compiling for this machine; later runs start at once.")


@cache
def _source_stamps(name: str) -> tuple[int, ...]:
    """When each file was saved that module `name` takes compiled code from, itself included."""
    modules, waiting = set(), [name]
    while waiting:
        if (name := waiting.pop()) not in modules:
            modules.add(name)
            waiting += _kernel_homes(sys.modules[name])
    files = (Path(str(sys.modules[name].__file__)) for name in sorted(modules))
    return tuple(file.stat().st_mtime_ns for file in files if file.exists())


def _kernel_homes(module: ModuleType) -> list[str]:
    compiled = (numba.core.dispatcher.Dispatcher, numba.core.extending._Intrinsic)
    return [value.__module__ for value in vars(module).values() if isinstance(value, compiled)]
