"""A corpus, or its drop log, in formats that other tools read."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.columns import TOKENS, plain, to_records
from pipeline.errors import SettingError
from pipeline.kernels.spans import spans_of
from pipeline.store.files import is_ours
from pipeline.store.manifest import MANIFEST, WORK
from pipeline.urls import PathLike, Url, locate

FORMATS = ("jsonl", "txt", "parquet")
_MISLEADING = ("csv", "tsv", "xlsx", "arrow", "gz", "bz2", "xz", "zst", "zip")
Destination = PathLike | IO[bytes]
_LINE_BREAKS = "[\n\v\f\r\x1c-\x1e\x85\u2028\u2029]+"


def export(
    batches: Iterable[pa.RecordBatch],
    schema: pa.Schema,
    out: Destination,
    format: str | None,
    column: str,
) -> None:
    suffix = str(out).rpartition(".")[2].lower()
    format = format or (suffix if suffix in (*FORMATS, *_MISLEADING) else "jsonl")
    if format not in FORMATS:
        raise SettingError(f"A corpus exports as {', '.join(FORMATS)}; not as '{format}'.")
    lines = [f.name for f in schema if f.type == TOKENS or not pa.types.is_nested(f.type)]
    if format == "txt" and column not in lines:
        raise SettingError(f"No column '{column}' fits txt. Choose from {', '.join(lines)}.")
    with writing(out) as file:
        if format == "parquet":
            import pyarrow.parquet as pq

            with pq.ParquetWriter(file, plain(schema), compression="zstd") as writer:
                for batch in batches:
                    writer.write_batch(batch.cast(plain(schema)))
        else:
            for batch in batches:
                file.write(_json_lines(batch) if format == "jsonl" else _lines(batch[column]))


def _json_lines(batch: pa.RecordBatch) -> bytes:
    newline = orjson.OPT_APPEND_NEWLINE
    return b"".join([orjson.dumps(record, str, newline) for record in to_records(batch)])


def _lines(column: pa.Array) -> memoryview:
    """Exactly one line for each record. Tokens are joined by spaces, and theirs become `_`."""
    if column.type == TOKENS:
        words = pc.replace_substring_regex(column.values.dictionary, r"[\s\p{Z}]", "_")
        tokens = pa.ListArray.from_arrays(column.offsets, words.take(column.values.indices))
        texts = pc.binary_join(tokens, " ")
    else:
        texts = pc.replace_substring_regex(column.cast(pa.string()), _LINE_BREAKS, " ")
    lines = spans_of(pc.binary_join_element_wise(texts.fill_null(""), "", "\n"))
    return lines.data[: lines.ends[-1]].data


def writing(out: Destination) -> AbstractContextManager[IO[bytes]]:
    """A file that takes its name only when it is complete."""
    if not isinstance(out, str | os.PathLike | Url):
        return nullcontext(out)
    return _uploading(path) if isinstance(path := locate(out), Url) else _replacing(path)


@contextmanager
def _uploading(url: Url) -> Iterator[IO[bytes]]:
    with TemporaryDirectory() as folder:
        with (draft := Path(folder, "draft")).open("wb") as file:
            yield file
        url.upload(draft)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():  # A pipe or a device.
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    if (path.name == MANIFEST and (path.parent / WORK).is_dir()) or is_ours(
        f"{path.parent.name}/{path.name}"
    ):
        raise SettingError(f"{path} is part of a corpus. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
