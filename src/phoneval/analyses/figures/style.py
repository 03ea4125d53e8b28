"""What all figures share: a look that suits print, and saving."""

import unicodedata
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from phoneval.analyses.result import Record
from phoneval.formats.writing import replacing

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#009e73"
GREY = "#8c8c8c"
WIDTH = 7.0
"""Inches: both columns of a paper."""

_COLOURS = (BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^vP"
_LOOK = {
    "font.family": "DejaVu Sans",  # It comes with matplotlib, and has the IPA.
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "text.parse_math": False,  # A name may hold dollar signs.
    "svg.hashsalt": "phoneval",  # The same figure is the same file.
}


def save_figure(
    draw: Callable[[Figure, Record], None], summary: Record, beside: Path
) -> list[Path]:
    paths = [beside.with_suffix(suffix) for suffix in (".svg", ".png")]
    with matplotlib.style.context(["default", _LOOK]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(layout="constrained")
        draw(figure, summary)
        for path in paths:
            with replacing(path) as draft:
                figure.savefig(draft, format=path.suffix[1:], dpi=200, metadata={"Date": None})
    return paths


def look_of(number: int) -> dict[str, Any]:
    """A colour and a marker for each system, so that a grey print tells them apart too."""
    return {"color": _COLOURS[number % len(_COLOURS)], "marker": _MARKERS[number % len(_MARKERS)]}


def values(numbers: Iterable[float | None]) -> NDArray[np.float64]:
    """With NaN, which is not drawn, for what is undefined."""
    return np.array(list(numbers), np.float64)


def ends(intervals: Iterable[list[float] | None]) -> NDArray[np.float64]:
    """A row of lower ends and a row of upper ones."""
    return np.array([each or [np.nan, np.nan] for each in intervals], np.float64).reshape(-1, 2).T


def short(label: object, most: int = 40) -> str:
    """Users' text as a label. Control characters would make an SVG unreadable."""
    text = "".join(" " if unicodedata.category(each) == "Cc" else each for each in str(label))
    return text if len(text) <= most else f"{text[: most - 1]}…"


def label_text(label: object) -> str:
    """A class, a score or a place."""
    return f"{label[0]:.1f}, {label[1]:.1f}" if isinstance(label, list) else short(label, 20)


def note_if_cut(figure: Figure, shown: int, total: int, what: str) -> None:
    if shown < total:
        figure.supxlabel(f"The first {shown} of {total:,} {what}. The tables have all.", color=GREY)
