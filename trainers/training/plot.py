"""The loss plot. It is plain SVG because loading matplotlib would outlast a short run."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 610, 40, 350
_SERIES = (("loss", "training", "#1f77b4"), ("valid_loss", "validation", "#d95f02"))


def loss_plot(rows: Sequence[dict[str, Any]]) -> str:
    """Training and validation loss against epochs, from the rows of the metrics file."""
    losses = [row[key] for row in rows for key, _, _ in _SERIES if row.get(key) is not None]
    epochs, levels = _ticks(0, rows[-1]["epoch"]), _ticks(min(losses), max(losses))

    def x(epoch: float) -> str:
        return f"{np.interp(epoch, epochs[[0, -1]], [_LEFT, _RIGHT]):.1f}"

    def y(loss: float) -> str:
        return f"{np.interp(loss, levels[[0, -1]], [_BOTTOM, _TOP]):.1f}"

    parts = ['<text x="340" y="390">epoch</text><text x="40" y="24">loss</text>']
    parts += [f'<text x="{x(epoch)}" y="370">{epoch:g}</text>' for epoch in epochs]
    for level in levels:
        parts.append(f'<path d="M{_LEFT} {y(level)}H{_RIGHT}" stroke="#ddd"/>')
        parts.append(f'<text x="40" y="{y(level)}" dy="4">{level:g}</text>')
    for place, (key, name, colour) in enumerate(_SERIES):
        points = [(x(row["epoch"]), y(row[key])) for row in rows if row.get(key) is not None]
        if points:
            line = " ".join(map(",".join, points))
            parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}"/>')
            parts += [f'<circle cx="{a}" cy="{b}" r="2" fill="{colour}"/>' for a, b in points]
            parts.append(f'<text x="{490 + 80 * place}" y="24" fill="{colour}">{name}</text>')
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 400" font-family="sans-serif" '
        'font-size="13" text-anchor="middle"><rect width="640" height="400" fill="white"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def _ticks(low: float, high: float) -> np.ndarray:
    """About six round values that span `low` to `high`."""
    span = high - low or 1.0
    steps = 10 ** np.floor(np.log10(span / 6)) * np.array([1, 2, 5, 10])
    step = steps[steps >= span / 7][0]
    return np.arange(np.floor(low / step), np.ceil((low + span) / step) + 1) * step
