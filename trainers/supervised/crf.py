"""A linear-chain conditional random field (Lafferty et al., 2001), compiled for the CPU.

`transitions[a, b]` scores tag `b` after tag `a`, and is -inf where that is illegal. Its last row
and column stand for the edges of a sentence.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline import TagScheme, kernel


class Trellis(NamedTuple):
    """Scratch arrays for one sentence, and the sum of the transitions' gradients so far."""

    steps: np.ndarray
    step_gradient: np.ndarray
    emitted: np.ndarray
    forward: np.ndarray
    backward: np.ndarray

    @classmethod
    def of(cls, transitions: np.ndarray, longest: int) -> "Trellis":
        steps, size = np.exp(transitions.astype(np.float64)), len(transitions) - 1
        emitted, forward = np.empty((2, longest, size))
        return cls(steps, np.zeros_like(steps), emitted, forward, np.empty((2, size)))


def legal_transitions(tags: Sequence[str]) -> np.ndarray:
    """0 or -inf for each step between BIOES tags."""
    parts = [*map(TagScheme.parse, tags), ("O", "")]
    leaves_open = [label if role in "BI" else None for role, label in parts]
    needs_open = [label if role in "IE" else None for role, label in parts]
    legal = np.equal.outer(np.array(leaves_open, object), np.array(needs_open, object))
    return np.where(legal, 0, -np.inf).astype(np.float32)


@kernel(fastmath={"reassoc", "contract"})
def sentence_loss(scores: np.ndarray, tags: np.ndarray, trellis: Trellis) -> float:
    """The negative log likelihood of `tags`. Its gradient replaces `scores`, tokens by tags.

    Forward-backward on probabilities that are rescaled at each token, so the inner loops hold no
    logarithm.
    """
    steps, step_gradient, emitted, forward, backward = trellis
    (length, size), loss = scores.shape, 0.0
    for i in range(length):
        top, total = scores[i, 0], 0.0
        for b in range(size):
            top, forward[i, b] = max(top, scores[i, b]), 0.0 if i else steps[size, b]
        for a in range(size if i else 0):
            for b in range(size):
                forward[i, b] += forward[i - 1, a] * steps[a, b]
        for b in range(size):
            emitted[i, b] = np.exp(max(scores[i, b] - top, -60.0))
            total += forward[i, b] * emitted[i, b]
        for b in range(size):
            emitted[i, b] /= total
            forward[i, b] *= emitted[i, b]
        before = tags[i - 1] if i else size
        loss += np.log(total / steps[before, tags[i]]) + top - scores[i, tags[i]]
        step_gradient[before, tags[i]] -= 1

    total = 0.0
    for a in range(size):
        total += forward[length - 1, a] * steps[a, size]
    for a in range(size):
        backward[0, a] = steps[a, size] / total
        step_gradient[a, size] += forward[length - 1, a] * backward[0, a]
    step_gradient[tags[length - 1], size] -= 1
    loss += np.log(total / steps[tags[length - 1], size])

    for i in range(length - 1, -1, -1):
        for b in range(size):
            scores[i, b] = forward[i, b] * backward[0, b]
            backward[1, b] = emitted[i, b] * backward[0, b]
            if not i:
                step_gradient[size, b] += scores[i, b]
        scores[i, tags[i]] -= 1
        for a in range(size if i else 0):
            total, reached = 0.0, forward[i - 1, a]
            for b in range(size):
                onward = steps[a, b] * backward[1, b]
                step_gradient[a, b] += reached * onward
                total += onward
            backward[0, a] = total
    return loss


@kernel
def batch_loss(
    scores: np.ndarray, tags: np.ndarray, lengths: np.ndarray, trellis: Trellis
) -> float:
    """`sentence_loss`, summed over padded sentences."""
    loss = 0.0
    for row, length in enumerate(lengths):
        if length:
            loss += sentence_loss(scores[row, :length], tags[row, :length], trellis)
        for i in range(length, scores.shape[1]):
            for tag in range(scores.shape[2]):
                scores[row, i, tag] = 0
    return loss


def best_paths(scores: np.ndarray, lengths: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """The likeliest tags of padded sentences, by Viterbi."""
    paths, best = np.zeros(scores.shape[:2], np.int64), np.empty((scores.shape[1], scores.shape[2]))
    _best_paths(scores, lengths, transitions.astype(np.float64), best, paths)
    return paths


@kernel
def _best_paths(
    scores: np.ndarray,
    lengths: np.ndarray,
    transitions: np.ndarray,
    best: np.ndarray,
    paths: np.ndarray,
) -> None:
    size = scores.shape[2]
    for row, length in enumerate(lengths):
        for i in range(length):
            for b in range(size):
                best[i, b] = -np.inf if i else transitions[size, b]
            for a in range(size if i else 0):
                for b in range(size):
                    best[i, b] = max(best[i, b], best[i - 1, a] + transitions[a, b])
            for b in range(size):
                best[i, b] += scores[row, i, b]
        following = np.int64(size)
        for i in range(length - 1, -1, -1):
            chosen, top = 0, -np.inf
            for a in range(size):
                score = best[i, a] + transitions[a, following]
                if score > top:
                    chosen, top = a, score
            paths[row, i] = following = np.int64(chosen)
