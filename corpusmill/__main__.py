"""The process around the commands: what makes it start and end quickly."""

import gc
import sys

from corpusmill.app import app, main


def run() -> None:
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    app.callback()(_keep_pandas_out)
    try:
        main()
    finally:
        gc.freeze()


def _keep_pandas_out() -> None:
    # pyarrow looks for pandas once, and importing it takes longer than a small build.
    sys.modules["pandas"] = None  # type: ignore[assignment]
    import pyarrow

    pyarrow.array([])
    del sys.modules["pandas"]


if __name__ == "__main__":
    run()
