import numpy as np
import pytest

from pipeline import SettingError
from trainers.generator.sampling import Sampling, choose

CHANCES = np.array([0.1, 0.4, 0.0, 0.05, 0.3, 0.15])


def frequencies(padding, **settings):
    chances = np.concatenate([np.zeros(padding), CHANCES, np.zeros(padding)])
    with np.errstate(divide="ignore"):
        logits = np.tile(np.log(chances, dtype=np.float32) + 100, (1000, 1))
    ids = choose(logits, np.arange(1000) / 1000, Sampling(**settings))
    return np.bincount(ids - padding, minlength=6) / 1000


@pytest.mark.parametrize("padding", [0, 125, 1021])
@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({}, CHANCES),
        ({"temperature": 0.5}, CHANCES**2),
        ({"temperature": 0.01}, [0, 1, 0, 0, 0, 0]),
        ({"temperature": 1e-300}, [0, 1, 0, 0, 0, 0]),
        ({"temperature": 0}, [0, 1, 0, 0, 0, 0]),
        ({"temperature": 1e300}, [1, 1, 0, 1, 1, 1]),
        ({"top_k": 3}, [0, 0.4, 0, 0, 0.3, 0.15]),
        ({"top_k": 9999}, CHANCES),
        ({"top_p": 0.01}, [0, 1, 0, 0, 0, 0]),
        ({"top_p": 0.69}, [0, 0.4, 0, 0, 0.3, 0]),
        ({"top_p": 0.71}, [0, 0.4, 0, 0, 0.3, 0.15]),
        ({"top_p": 0.8, "top_k": 3}, [0, 0.4, 0, 0, 0.3, 0]),
    ],
)
def test_tokens_are_drawn_with_the_right_chances(padding, settings, weights):
    expected = np.array(weights) / np.sum(weights)
    found = frequencies(padding, **settings)
    assert found == pytest.approx(expected, abs=0.002)
    assert not found[np.array(weights) == 0][1:].any()


@pytest.mark.parametrize(
    "bad",
    [{"temperature": -1}, {"temperature": np.nan}, {"top_k": 0}, {"top_p": 0}, {"seed": -1}],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(SettingError, match=next(iter(bad))):
        Sampling(**bad)


@pytest.mark.parametrize(("settings", "kept"), [({"top_k": 3}, 3), ({"top_p": 0.045}, 5)])
def test_ties_do_not_all_stay(settings, kept):
    draws = np.linspace(0, 0.999, 200)
    chosen = choose(np.zeros((200, 100), np.float32), draws, Sampling(**settings))
    assert set(chosen) == set(range(kept))
