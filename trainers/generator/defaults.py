"""Settings that fit a corpus's size. They were chosen on validation data."""

import math
from typing import Any

from trainers.training.checks import with_defaults

ARCHITECTURES = ("lstm", "gru", "rnn", "nnlm", "transformer", "ngram")
MAX_VOCABULARY = 30_000

_TINY, _SMALL, _LARGE = 15_000, 100_000, 5_000_000  # Tokens.
_RATES = {"lstm": 4e-3, "gru": 3e-3, "rnn": 1.5e-3, "nnlm": 2e-3, "transformer": 2e-3}


def choose_settings(
    arch: str, unit: str, tokens: int, words: int, given: dict[str, Any]
) -> dict[str, Any]:
    """Every setting that `arch` has: the given ones, and defaults that suit them."""
    if arch == "ngram":
        defaults = {"order": 3 if tokens > _LARGE else 5, "seed": 0}
        defaults["order"] += 2 if unit == "char" and words < 1000 else 0
    else:
        defaults = _neural(arch, tokens, words, given)
    return with_defaults(defaults, given, f"{arch} architecture")


def _epochs(tokens: int) -> int:
    """Six for a million tokens, and at most ten, as more would overfit.

    A tiny corpus is learnt nearly by heart instead: nothing else makes its output readable.
    """
    if tokens < _TINY:
        return min(max(30, 60_000 // tokens), 200)
    return max(1, min(round(6 * math.sqrt(1e6 / tokens)), 10))


def _neural(arch: str, tokens: int, words: int, given: dict[str, Any]) -> dict[str, Any]:
    is_small, is_alphabet = tokens < _SMALL, words < 1000
    # The more often the text is read, the more a model must be kept from learning it by heart.
    epochs = given.get("epochs", _epochs(tokens))
    dropout = min(0.2 if tokens < _TINY else 0.4, 0.04 * max(epochs - 1, 0))
    dropout /= 4 if is_alphabet else 1
    width = 128 if is_small else 256
    settings = {
        "dimension": 64 if is_alphabet and arch != "transformer" else width,
        "hidden": 256,
        "dropout": round(dropout, 3),
        "word_dropout": 0.0 if is_alphabet else round(dropout / 4, 3),
        "batch_size": 64 if tokens > _LARGE else min(32, max(2, round(math.sqrt(tokens) / 20))),
        "window": 32,
        "samples": 1000,
        "cache": 0,
        "epochs": epochs,
        "schedule": "linear",
        "warmup": 0.02,
        "patience": max(3, epochs // 2),
        "max_minutes": None,
        "checkpoint_seconds": 30.0,
        "optimizer": "adamw",
        "learning_rate": _RATES[arch],
        "embedding_boost": 4.0,
        "weight_decay": 0.1,
        "clip": 0.25,
        "precision": "auto",
        "seed": 0,
    }
    if given.get("optimizer") == "sgd":
        settings |= {"learning_rate": 10.0, "embedding_boost": 1.0}
    if given.get("optimizer", "adamw") != "adamw":
        settings["weight_decay"] = 0.0  # These two add it to the gradient, where 0.1 is ruinous.
    if arch == "nnlm":
        return settings | {"context": 8 if is_alphabet else 4}
    if arch == "transformer":
        heads = math.gcd(4, given.get("dimension", width))
        return settings | {"layers": 2, "heads": heads, "hidden": 2 * width, "context": 64}
    return settings | {"layers": 1, "weight_dropout": round(dropout, 3)}
