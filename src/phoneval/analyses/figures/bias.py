"""For each run, predicted against true shares, beside its confusions or its clusters."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phoneval.analyses.figures.style import (
    BLUE,
    GREY,
    WIDTH,
    label_text,
    note_if_cut,
    short,
    values,
)
from phoneval.analyses.result import Record

_MOST_RUNS = 6
_MOST_LABELS = 30
_TRUE = "#bdbdbd"


def draw(figure: Figure, summary: Record) -> None:
    runs = summary["runs"][:_MOST_RUNS]
    heights = [1.7 + 0.13 * min(len(run["shares"]), _MOST_LABELS) for run in runs]
    figure.set_size_inches(WIDTH, sum(heights))
    note_if_cut(figure, len(runs), len(summary["runs"]), "runs")
    parts = figure.subfigures(len(runs), height_ratios=heights, squeeze=False).flat
    for part, run in zip(parts, runs, strict=True):
        verdict = ": collapsed" if run["collapsed"] else ""
        part.suptitle(short(run["title"], 90) + verdict, x=0.01, ha="left")
        if run["entropy"] is None:
            part.text(0.5, 0.5, "No valid answers", ha="center", color=GREY)
            continue
        left, right = part.subplots(1, 2)
        given = values(each["predicted_share"] for each in run["shares"])
        shown = np.sort(np.argsort(-given, kind="stable")[:_MOST_LABELS]).tolist()
        _draw_shares(left, [run["shares"][each] for each in shown], run)
        if run["confusion"]:
            _draw_confusion(right, run["confusion"], shown)
        else:
            _draw_clusters(right, run["shares"])


def _draw_shares(axes: Axes, shares: list[Record], run: Record) -> None:
    places = np.arange(len(shares))
    for name, colour, offset in (("true", _TRUE, -0.2), ("predicted", BLUE, 0.2)):
        lengths = values(each[f"{name}_share"] for each in shares)
        axes.barh(places + offset, lengths, height=0.4, color=colour, label=name)
    axes.set_yticks(places, [label_text(each["label"]) for each in shares])
    title = f"Clusters of {run['clusters']['radius_km']:g} km" if run["clusters"] else "Shares"
    if len(shares) < len(run["shares"]):
        title = f"Top {len(shares)} of {len(run['shares']):,}"
    axes.set(title=title, xlabel="% of clips", ylim=(len(shares) - 0.5, -0.5))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    look = {"borderaxespad": 0, "handlelength": 0.8, "columnspacing": 0.8, "borderpad": 0.2}
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, **look)


def _draw_confusion(axes: Axes, confusion: Record, shown: list[int]) -> None:
    counts = np.array(confusion["counts"], float)
    percents = 100 * counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    columns = shown + [-1] * bool(counts[:, -1].any())
    names = [*map(label_text, confusion["labels"]), "invalid"]
    cells = percents[np.ix_(shown, columns)]
    axes.pcolormesh(cells, cmap="Blues", vmin=0, vmax=100, edgecolors="white", linewidth=0.5)
    for (row, column), cell in np.ndenumerate(cells):
        if cell >= 0.5 and len(shown) <= _MOST_LABELS // 2:
            text, colour = f"{cell:.0f}", "white" if cell > 55 else "black"
            axes.text(column + 0.5, row + 0.5, text, size=6, ha="center", va="center", color=colour)
    across = [names[each] for each in columns]
    is_crowded = len(across) * max(map(len, across)) > 40
    axes.set_xticks(np.arange(len(columns)) + 0.5, across, rotation=90 * is_crowded, size=7)
    axes.set_yticks(np.arange(len(shown)) + 0.5, [names[each] for each in shown])
    axes.set(
        title="Answers (% of each true label)",
        xlabel="Predicted",
        ylabel="True",
        ylim=(len(shown), 0),
    )
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _draw_clusters(axes: Axes, shares: list[Record]) -> None:
    latitudes, longitudes = np.reshape([each["label"] for each in shares], (-1, 2)).T
    sizes = 5 + 6 * values(each["predicted_share"] for each in shares)
    axes.scatter(longitudes, latitudes, s=sizes, color=BLUE, alpha=0.6, linewidth=0)
    axes.set(title="Largest clusters, by share", xlabel="Longitude", ylabel="Latitude")
    axes.margins(0.2)
    axes.grid()
