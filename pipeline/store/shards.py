"""Any record batch of a corpus, straight from its place in a shard."""

import numpy as np
import pyarrow as pa

from pipeline.columns import conform
from pipeline.store import files
from pipeline.store.cache import cached
from pipeline.store.manifest import Files
from pipeline.urls import Location, Url

#: A row for each record batch. `header` is the size of its shard's schema message.
INDEX = pa.schema(
    dict.fromkeys(("shard", "header", "offset", "bytes", "rows", "tokens", "terms"), pa.int64())
    | {"checksum": pa.uint64()}
)


def index_table(rows: list[dict[str, int]], schema: pa.Schema) -> pa.RecordBatch:
    """The index also carries the schema that holds the rows of all shards."""
    metadata = {"schema": schema.serialize().to_pybytes().hex()}
    return pa.RecordBatch.from_pylist(rows, INDEX.with_metadata(metadata))


def read_schema(hexadecimal: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(hexadecimal)))


class Shards:
    def __init__(self, folder: Location, listed: Files) -> None:
        self._folder, self._entries = folder, listed["shards"]
        (self.index,) = files.read_checked(folder, listed["index"][0])
        self.schema = read_schema(self.index.schema.metadata[b"schema"].decode())
        self.first_rows = np.concatenate([[0], np.cumsum(self.index["rows"])])
        self._checked = np.zeros(len(self.index), np.bool_)

    def read(self, number: int) -> pa.RecordBatch:
        """The mapping lasts only as long as the batch, so memory does not grow with the corpus."""
        place = {name: self.index[name][number].as_py() for name in INDEX.names}
        entry = self._entries[place["shard"]]
        if isinstance(path := self._folder / entry["path"], Url):
            return conform(self._download(path, place), self.schema)
        files.check_size(self._folder, entry)
        with pa.memory_map(str(path)) as file:
            content = file.read_buffer()
        header, body = content[: place["header"]], content.slice(place["offset"], place["bytes"])
        if not self._checked[number] and files.checksum(header, body) != place["checksum"]:
            raise files.damaged(path, "its checksum is wrong")
        self._checked[number] = True
        return conform(files.decode(header, body), self.schema)

    def _download(self, shard: Url, place: dict[str, int]) -> pa.RecordBatch:
        """Checked on every read, as the cache may have fetched it again."""

        def download() -> bytes:
            header = shard.read_range(0, place["header"])
            return header + shard.read_range(place["offset"], place["bytes"])

        for refresh in (False, True):
            content = cached(f"{place['checksum']:016x}-{place['bytes']}", download, refresh)
            header, body = content[: place["header"]], content[place["header"] :]
            if files.checksum(header, body) == place["checksum"]:
                return files.decode(header, body)
        raise files.damaged(shard, "its checksum is wrong")
