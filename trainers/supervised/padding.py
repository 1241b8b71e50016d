"""Records of any lengths as padded batches, for prediction."""

from collections.abc import Iterator

import numpy as np

_TOKENS_AT_ONCE = 4096


def padded_batches(
    ids: np.ndarray, offsets: np.ndarray, pad: int, max_length: int | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Records of similar length together: their numbers, their ids and their lengths."""
    lengths = np.minimum(np.diff(offsets), max_length or len(ids))
    longest_first, ids, done = np.argsort(-lengths, kind="stable"), np.append(ids, pad), 0
    while done < len(lengths):
        width = max(int(lengths[longest_first[done]]), 1)
        rows = longest_first[done : done + max(_TOKENS_AT_ONCE // width, 1)]
        places = np.arange(width)
        taken = np.where(places < lengths[rows, None], offsets[rows, None] + places, -1)
        yield rows, ids[taken].astype(np.int64), lengths[rows]
        done += len(rows)
