"""A labelled t-SNE map of words."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from pipeline import SettingError
from trainers.plotting import choose_fonts, save_figure

MAX_WORDS = 2000
_FONT_SIZE = 10


def draw_map(
    path: str | Path,
    colours: dict[str, int],
    vectors: np.ndarray,
    stressed: list[str],
    font: str | Path | None,
) -> None:
    """Draw the words that key `colours`."""
    words = list(colours)
    if not 3 <= len(words) <= MAX_WORDS or vectors.shape[1] < 2:
        raise SettingError(f"A map takes 3 to {MAX_WORDS} words of 2 or more dimensions.")
    fonts = choose_fonts(path, words, font)
    points = TSNE(perplexity=min(30, len(words) / 4), random_state=0).fit_transform(vectors)

    inches = max(6, 0.9 * len(words) ** 0.5)
    figure = Figure(figsize=(inches, inches), dpi=72)
    FigureCanvasAgg(figure)
    side = 72 * inches
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, side), ylim=(0, side))
    axes.set_axis_off()
    points = (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(min=1e-9)
    places = _spread(side * (0.08 + 0.84 * points), np.array([_width(word) for word in words]))
    for word, (x, y) in zip(words, places, strict=True):
        box: Any = {"boxstyle": "round,pad=0.1", "fc": "#ffec99", "lw": 0}
        axes.text(
            x,
            y,
            word,
            color=f"C{colours[word] % 10}" if stressed else "black",
            bbox=box if word in stressed else None,
            fontproperties=fonts[word],
            fontsize=_FONT_SIZE,
            ha="center",
            va="center",
            parse_math=False,
        )
    save_figure(figure, path)


def _width(word: str) -> float:
    return _FONT_SIZE * (0.4 + sum(1 if character >= "⺀" else 0.62 for character in word))


def _spread(points: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Move each label up or down by the fewest steps that clear it of the labels before it."""
    points, height = points.copy(), 1.3 * _FONT_SIZE
    for index, (x, y) in enumerate(points):
        beside = np.abs(points[:index, 0] - x) < (widths[:index] + widths[index]) / 2
        taken = points[:index][beside, 1]
        options = np.concatenate([[y], taken + height, taken - height])
        free = options[(np.abs(options[:, None] - taken) > 0.99 * height).all(axis=1)]
        points[index, 1] = free[np.abs(free - y).argmin()]
    return points
