"""A double-array trie over numbered units.

The child of `node` by `code` is `nodes[node].base + code`, if that slot names `node` as its parent.
A step is thus one read and no branch. A word's first unit leads to the node numbered as its code.
Node 0 and code 0 stand for "none", and lead only to node 0.
"""

from typing import Any

import numpy as np

from pipeline.kernels.jit import inline, kernel

#: `weight` is the log probability of the word that ends here: -inf if none does.
NODE = np.dtype([("base", np.int32), ("parent", np.int32), ("weight", np.float64)])

_TRIES_BEFORE_MOVING_ON = 2000


@inline
def child(nodes: np.ndarray, node: int, code: int) -> Any:
    slot = np.uint32(nodes[np.uint32(node)].base + code)
    return np.int32(slot * (nodes[slot].parent == node))


def build_trie(codes: np.ndarray, offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Word `i` is `codes[offsets[i]:offsets[i + 1]]`. Of equal words, the last one counts."""
    alphabet = int(codes.max()) + 1
    nodes = _grown(np.empty(0, NODE), alphabet)
    used, sizes = alphabet, np.diff(offsets)
    reached = codes[offsets[:-1]].astype(np.int64)
    for depth in range(1, sizes.max()):
        going = np.flatnonzero(sizes > depth)
        steps = reached[going] * alphabet + codes[offsets[going] + depth]
        parents, labels = np.divmod(np.unique(steps), alphabet)
        done = 0
        while done < len(parents):
            nodes = _grown(nodes, used + 2 * len(parents) + 2 * alphabet)
            done, used = _place(nodes, parents, labels, done, used, alphabet)
        reached[going] = nodes["base"][steps // alphabet] + steps % alphabet
    nodes["weight"][reached] = weights
    return _grown(nodes, used + alphabet)[: used + alphabet].copy()


def _grown(nodes: np.ndarray, size: int) -> np.ndarray:
    if len(nodes) >= size:
        return nodes
    return np.concatenate([nodes, np.full(size - len(nodes), np.array((0, -1, -np.inf), NODE))])


@kernel
def _place(
    nodes: np.ndarray, parents: np.ndarray, labels: np.ndarray, first: int, used: int, alphabet: int
) -> tuple[int, int]:
    """Give each parent a base at which all its children find free slots, until room runs out.

    Only children fill the gaps from the start. Families look from where the last hard search
    ended, as the slots before are too crowded for them.
    """
    gap = roomy = alphabet
    while first < len(parents) and used + 2 * alphabet <= len(nodes):
        last = first + 1
        while last < len(parents) and parents[last] == parents[first]:
            last += 1
        while nodes[gap].parent >= 0:
            gap += 1
        slot = gap if last == first + 1 else roomy
        while not _fits(nodes, slot - labels[first], labels, first, last):
            slot += 1
        if last > first + 1:
            roomy = max(roomy, slot - _TRIES_BEFORE_MOVING_ON)
        nodes[parents[first]].base = base = slot - labels[first]
        for i in range(first, last):
            nodes[base + labels[i]].parent = parents[first]
        used, first = max(used, base + labels[last - 1] + 1), last
    return first, used


@inline
def _fits(nodes: np.ndarray, base: int, labels: np.ndarray, first: int, last: int) -> bool:
    for i in range(first, last):  # noqa: SIM110
        if nodes[base + labels[i]].parent >= 0:
            return False
    return True
