"""The confusion matrix as SVG, where the viewer's own fonts draw class names in any script."""

from html import escape
from pathlib import Path

from pipeline import SettingError

_CELL, _MARGIN, _MOST_CLASSES, _LONGEST_NAME = 44, 190, 40, 14


def check_plot_path(plot: str | Path) -> Path:
    path = Path(plot).expanduser()
    if path.suffix.lower() != ".svg" or not path.parent.is_dir():
        raise SettingError(
            f"The plot needs a name like confusion.svg in a folder that exists: {path}"
        )
    return path


def confusion_plot(confusion: dict[str, dict[str, int]]) -> str:
    """A row for each true class, shaded by shares of it. Of many classes the largest are drawn."""
    totals = {name: sum(row.values()) for name, row in confusion.items()}
    largest = set(sorted(totals, key=lambda name: -totals[name])[:_MOST_CLASSES])
    names = [name for name in confusion if name in largest]
    size = _MARGIN + _CELL * len(names) + 20
    left_out = f" (the {len(names)} largest of {len(totals)})" * (len(totals) > len(names))
    parts = [
        f'<text x="10" y="22" text-anchor="start">rows: true; columns: predicted{left_out}</text>'
    ]
    for row, name in enumerate(names):
        middle, label = _MARGIN + _CELL * row + _CELL // 2, _shown(name)
        parts.append(f'<text x="{_MARGIN - 8}" y="{middle + 4}" text-anchor="end">{label}</text>')
        turned = f"translate({middle} {_MARGIN - 8}) rotate(-50)"
        parts.append(f'<text transform="{turned}" text-anchor="start">{label}</text>')
        for column, other in enumerate(names):
            count = confusion[name].get(other, 0)
            shade, left = (count / max(totals[name], 1)) ** 0.5, _MARGIN + _CELL * column
            parts.append(
                f'<rect x="{left}" y="{middle - _CELL // 2}" width="{_CELL}" height="{_CELL}" '
                f'fill="#0b4a85" fill-opacity="{shade:.2f}" stroke="#ddd"/>'
            )
            if count:
                place = f'x="{left + _CELL // 2}" y="{middle + 4}"'
                parts.append(
                    f'<text {place} fill="{"white" if shade > 0.6 else "black"}">{count}</text>'
                )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size + 100} {size}" '
        'font-family="sans-serif" font-size="12" text-anchor="middle">'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def _shown(name: str) -> str:
    printable = "".join(filter(str.isprintable, name))
    return escape(printable[:_LONGEST_NAME] + "…" * (len(printable) > _LONGEST_NAME))
