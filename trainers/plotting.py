"""Figures whose labels are users' words, in any script."""

import warnings
from pathlib import Path

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font

from pipeline import CorpusmillError, SettingError, check_choice


def choose_fonts(
    path: str | Path, words: list[str], font: str | Path | None
) -> dict[str, FontProperties]:
    """The font of each word. SVG keeps words as text, in the viewer's own fonts."""
    kind = Path(path).suffix.lower()
    check_choice("The plot's file ending", kind, (".svg", ".png", ".pdf"))
    files = {} if kind == ".svg" else _fonts_for(words, font)
    return {word: FontProperties(family=["sans-serif"], fname=files.get(word)) for word in words}


def save_figure(figure: Figure, path: str | Path) -> None:
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        try:
            figure.savefig(path, dpi=150, bbox_inches="tight")
        except OSError as error:
            raise CorpusmillError(f"Cannot write {path}: {error.strerror}.") from None


def _fonts_for(words: list[str], font: str | Path | None) -> dict[str, str]:
    """For each word, a font file that has all its letters."""
    waiting = {word: {ord(each) for each in word if each.isalnum()} for word in words}
    usual = font_manager.findfont(FontProperties(family=["sans-serif"]))
    files: dict[str, str] = {}
    # A family's regular face comes before its bold one.
    installed = sorted(font_manager.findSystemFonts(), key=lambda f: ("Regular" not in f, f))
    for file in [str(font)] if font else [usual, *installed]:
        try:
            letters = FT2Font(file).get_charmap().keys()
        except (OSError, RuntimeError):
            continue  # Not a font that can be drawn with, such as a colour emoji font.
        files |= {word: file for word, needed in waiting.items() if needed <= letters}
        if not (waiting := {word: waiting[word] for word in waiting if word not in files}):
            return files
    problem = f"{font} is not a font that has" if font else "No installed font has"
    raise SettingError(
        f"{problem} the letters of {next(iter(waiting))!r}. Write an .svg file, name a font file "
        "with --font, or install a font (for Chinese on Debian: apt install fonts-noto-cjk)."
    )
