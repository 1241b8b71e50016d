"""Where a cutting kernel writes its tokens."""

from typing import NamedTuple

import numpy as np

from pipeline.kernels.spans import Spans, allocate, frozen

#: Tokens as ranges of the texts' buffer, and the offset of each text's first token.
Cuts = tuple[Spans, np.ndarray]


class TokenBuffer(NamedTuple):
    starts: np.ndarray
    ends: np.ndarray
    offsets: np.ndarray


def token_buffer(texts: Spans, room: int = 0) -> TokenBuffer:
    """For `room` tokens, or else one for each byte."""
    size = 1 + (room or int(texts.ends[-1] - texts.starts[0]) if len(texts.starts) else 0)
    rows = len(texts.starts) + 1
    return TokenBuffer(allocate(size, np.int32), allocate(size, np.int32), allocate(rows, np.int32))


def finished(texts: Spans, tokens: TokenBuffer) -> Cuts:
    count = tokens.offsets[-1]
    starts, ends = frozen(tokens.starts[:count]), frozen(tokens.ends[:count])
    return Spans(texts.data, starts, ends), tokens.offsets
