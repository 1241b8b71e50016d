"""Sizes that bound memory. Input past a limit is refused."""

#: Input bytes in a chunk: the unit of parallel work, and one record batch on disk.
CHUNK_BYTES = 2 << 20
#: Input bytes between two checkpoints. Each checkpoint ends a shard.
SHARD_BYTES = 64 << 20
#: How much of a file's start is looked at to recognise its layout and fields.
SAMPLE_BYTES = 1 << 20

MAX_RECORD_BYTES = 64 << 20
#: A longer line of a text file is split into records of about `LINE_PIECE_BYTES`.
MAX_LINE_BYTES = 1 << 20
LINE_PIECE_BYTES = 64 << 10
MAX_JSON_DEPTH = 1024
#: The time that a user's regular expression may take on one record.
REGEX_SECONDS = 10

#: A compressed file may expand this many times, or to `ALWAYS_EXPANDS_TO` bytes if that is more.
MAX_EXPANSION = 250
ALWAYS_EXPANDS_TO = 256 << 20

#: The share of unreadable records at which a run fails.
MAX_BAD_SHARE = 0.05
#: Local disk for the batches of remote corpora, unless CORPUSMILL_CACHE_GB says otherwise.
CACHE_GB = 10
#: Fingerprints that Dedupe holds in memory before it moves them to disk.
FINGERPRINTS_IN_MEMORY = 1 << 20
