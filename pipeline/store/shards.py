"""Any record batch of a corpus, straight from its place in a shard."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from pipeline.columns import conform
from pipeline.store import files
from pipeline.store.manifest import Files

#: A row for each record batch. `header` is the size of its shard's schema message.
INDEX = pa.schema(
    dict.fromkeys(("shard", "header", "offset", "bytes", "rows", "tokens", "terms"), pa.int64())
    | {"checksum": pa.uint64()}
)


def index_table(rows: list[dict[str, int]], schema: pa.Schema) -> pa.RecordBatch:
    """The index also carries the schema that holds the rows of all shards."""
    metadata = {"schema": schema.serialize().to_pybytes().hex()}
    return pa.RecordBatch.from_pylist(rows, INDEX.with_metadata(metadata))


class Shards:
    def __init__(self, folder: Path, listed: Files) -> None:
        self._folder, self._entries = folder, listed["shards"]
        (self.index,) = files.read_checked(folder, listed["index"][0])
        stored = bytes.fromhex(self.index.schema.metadata[b"schema"].decode())
        self.schema = pa.ipc.read_schema(pa.py_buffer(stored))
        self.first_rows = np.concatenate([[0], np.cumsum(self.index["rows"])])
        self._checked = np.zeros(len(self.index), np.bool_)

    def read(self, number: int) -> pa.RecordBatch:
        """The mapping lasts only as long as the batch, so memory does not grow with the corpus."""
        place = {name: self.index[name][number].as_py() for name in INDEX.names}
        entry = self._entries[place["shard"]]
        files.check_size(self._folder, entry)
        path = self._folder / entry["path"]
        with pa.memory_map(str(path)) as file:
            content = file.read_buffer()
        header, body = content[: place["header"]], content.slice(place["offset"], place["bytes"])
        if not self._checked[number] and files.checksum(header, body) != place["checksum"]:
            raise files.damaged(path, "its checksum is wrong")
        self._checked[number] = True
        return conform(files.decode(header, body), self.schema)
