"""The phones and sequences that matter most, example clips, and errors by place."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phoneval.analyses.figures.style import BLUE, GREY, ORANGE, WIDTH, label_text, short, values
from phoneval.analyses.result import Record

_BARS = 10
_EXAMPLES = 6
_PHONES_A_ROW = 44


def draw(figure: Figure, summary: Record) -> None:
    examples = summary["examples"][:_EXAMPLES]
    heights = [2.0, 0.5 + 0.24 * len(examples), *[3.0] * bool(summary["places"])]
    figure.set_size_inches(WIDTH, sum(heights) + 0.3)
    figure.suptitle(short(summary["probe"], 100), x=0.01, ha="left")
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)
    top, middle, *bottom = parts.flat
    cues = [each for each in (*summary["phones"], *summary["sequences"]) if not each["rare"]]
    titles = ("Phones", "Pairs", "Triples")
    for size, (axes, title) in enumerate(zip(top.subplots(1, 3), titles, strict=True), 1):
        _draw_cues(axes, [each for each in cues if len(each["phones"]) == size][:_BARS], title)
    _draw_examples(middle.subplots(), examples)
    for part in bottom:
        _draw_places(part.subplots(), summary["places"])


def _draw_cues(axes: Axes, cues: list[Record], title: str) -> None:
    weights = [each["mean_weight"] for each in cues]
    axes.barh(range(len(cues)), weights, color=[BLUE if each > 0 else ORANGE for each in weights])
    axes.set_yticks(range(len(cues)), [short(" ".join(each["phones"]), 16) for each in cues])
    axes.set(title=title, xlabel="Mean weight", ylim=(_BARS - 0.4, -0.6))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def _draw_examples(axes: Axes, examples: list[Record]) -> None:
    width = min(max(len(each["phones"]) for each in examples), _PHONES_A_ROW)
    size = 9 if width < _PHONES_A_ROW / 2 else 7
    weights = np.full((len(examples), max(width, 6)), np.nan)
    for row, example in enumerate(examples):
        shown = example["weights"][:width]
        weights[row, : len(shown)] = shown
        for column, (phone, weight) in enumerate(zip(example["phones"], shown, strict=False)):
            colour = "white" if abs(weight) > 0.6 else "black"
            text = "…" if column == width - 1 < len(example["phones"]) - 1 else short(phone, 5)
            axes.text(
                column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=size
            )
    mesh = axes.pcolormesh(weights, cmap="RdBu", vmin=-1, vmax=1, edgecolors="white", linewidth=1)
    axes.figure.colorbar(mesh, aspect=10, pad=0.01, ticks=[-1, 0, 1]).outline.set_visible(False)
    axes.set_yticks(
        np.arange(len(examples)) + 0.5, [label_text(each["truth"]) for each in examples]
    )
    axes.set(title="Weight towards the true label", xticks=[], ylim=(len(examples), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _draw_places(axes: Axes, places: list[Record]) -> None:
    for each in places:
        if each["predicted"]:
            latitudes, longitudes = zip(each["place"], each["predicted"], strict=True)
            axes.plot(longitudes, latitudes, color=GREY, linewidth=0.5, zorder=1)
            axes.plot(longitudes[1], latitudes[1], "x", color=GREY, markersize=3, zorder=1)
    latitudes, longitudes = zip(*(each["place"] for each in places), strict=True)
    errors = values(each["mean_km"] for each in places)
    dots = axes.scatter(longitudes, latitudes, c=errors, s=24, cmap="viridis", vmin=0, zorder=2)
    axes.figure.colorbar(dots, pad=0.01, label="Mean error (km)").outline.set_visible(False)
    axes.set(
        title="Errors by true place (× is the centre of its predictions)",
        xlabel="Longitude",
        ylabel="Latitude",
    )
    axes.set_aspect("equal", "datalim")
    axes.grid()
