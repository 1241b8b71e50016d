"""Look-up tables that take a while to derive, kept in the user's cache folder."""

import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import regex
from platformdirs import user_cache_path
from xxhash import xxh3_64

Tables = dict[str, np.ndarray]
CODE_POINTS = 0x110000


def cached_tables(name: str, sources: Iterable[Path | str], derive: Callable[[], Tables]) -> Tables:
    """The result of `derive`, from the cache unless one of the `sources` files has changed."""
    key = xxh3_64(regex.__version__.encode())
    for source in (__file__, *sources):
        key.update(Path(source).read_bytes())
    path = user_cache_path("corpusmill") / f"{name}-{key.hexdigest()}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as file:
        return dict(np.load(file))
    tables = derive()
    draft = path.with_name(f"{uuid.uuid4().hex}.npz")
    with suppress(OSError):  # Without a writable cache, every process derives its own.
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            np.savez(draft, allow_pickle=False, **tables)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return tables


def character_table(name: str, classes: Mapping[str, int]) -> np.ndarray:
    """A byte for each code point: the value of the last `regex` class that holds it, or 0."""

    def derive() -> Tables:
        points = np.arange(CODE_POINTS, dtype="<u4").tobytes()
        everything = points.decode("utf-32-le", "surrogatepass")
        table = np.zeros(CODE_POINTS, np.uint8)
        for members, value in classes.items():
            for run in regex.finditer(f"{members}+", everything, regex.V1):
                table[run.start() : run.end()] = value
        return {"table": table}

    rules = xxh3_64(ascii(classes).encode()).hexdigest()
    return cached_tables(f"{name}-{rules}", (), derive)["table"]
