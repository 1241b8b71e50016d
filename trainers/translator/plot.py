"""A heat map of attention."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from trainers.plotting import choose_fonts, save_figure

_CELL_INCHES = 0.4
_MOST_INCHES = 40


def draw_attention(
    path: str | Path,
    source: list[str],
    target: list[str],
    weights: np.ndarray,
    font: str | Path | None,
) -> None:
    """A column for each source token, and a row for each token of the translation."""
    fonts = choose_fonts(path, source + target, font)
    cell = min(_CELL_INCHES, _MOST_INCHES / max(weights.shape))
    figure = Figure(figsize=(cell * len(source), cell * len(target)))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.pcolormesh(weights, cmap="Blues", vmin=0, rasterized=False)
    axes.invert_yaxis()
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    for axis, tokens in ((axes.xaxis, source), (axes.yaxis, target)):
        # XML has no way to hold a control character.
        names = [token if token.isprintable() else ascii(token)[1:-1] for token in tokens]
        axis.set_ticks(np.arange(len(tokens)) + 0.5, names, parse_math=False)
        for label, token in zip(axis.get_ticklabels(), tokens, strict=True):
            label.set(fontproperties=fonts[token], fontsize=30 * cell)
    if max(map(len, source)) > 2:
        for label in axes.get_xticklabels():
            label.set(rotation=45, ha="left", rotation_mode="anchor")
    save_figure(figure, path)
