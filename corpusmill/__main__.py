"""The process around the commands: what makes it start and end quickly."""

import gc
import os
import sys

from corpusmill.app import app, main


def run() -> None:
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    # Arrow's allocator would return each chunk's memory to the system, and fault it in again.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "10000")
    app.callback()(_keep_pandas_out)
    try:
        main()
    finally:
        gc.freeze()


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _keep_pandas_out() -> None:
    # pyarrow looks for pandas once, and importing it takes a third of a small build's time.
    import pyarrow

    sys.meta_path.insert(0, refusal := _NoPandas())
    pyarrow.array([])
    sys.meta_path.remove(refusal)


if __name__ == "__main__":
    run()
