"""Accuracy against faithfulness, and overcorrection of the phones that most often go wrong."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phoneval.analyses.figures.style import GREY, WIDTH, ends, look_of, short, values
from phoneval.analyses.result import Record

_PHONES = 10


def draw(figure: Figure, summary: Record) -> None:
    systems = summary["systems"]
    figure.set_size_inches(WIDTH, 3.1 + 0.15 * (len(systems) // 4))
    plane, phones = figure.subplots(1, 2, width_ratios=(2, 3))
    _draw_plane(plane, systems)
    _draw_phones(phones, systems)
    figure.legend(*plane.get_legend_handles_labels(), loc="outside upper center", ncols=4)


def _draw_plane(axes: Axes, systems: list[Record]) -> None:
    axes.plot([0, 100], [100, 0], color=GREY, linestyle=":", linewidth=1)
    axes.text(
        *(48, 48, "does not listen"),
        color=GREY,
        rotation=-45,
        transform_rotates_text=True,
        rotation_mode="anchor",
        ha="center",
        va="top",
    )
    for number, system in enumerate(systems):
        x, y = values([system["accuracy"]]), values([system["faithfulness"]])
        across, up = (ends([system["interval"][name]]) for name in ("accuracy", "faithfulness"))
        look = look_of(number)
        axes.errorbar(x, y, abs(up - y), abs(across - x), color=look["color"], elinewidth=0.8)
        axes.plot(x, y, linestyle="", label=f" {short(system['system'])}", clip_on=False, **look)
    axes.set(
        title="Accuracy against faithfulness",
        xlabel="Accuracy on phones said right (%)",
        ylabel="Faithfulness: 100 − overcorrection (%)",
        xlim=(0, 100),
        ylim=(0, 100),
    )
    axes.grid()


def _draw_phones(axes: Axes, systems: list[Record]) -> None:
    commonest = [each for each in systems[0]["by_phone"][:_PHONES] if each["departures"]]
    places = np.arange(len(commonest))
    for number, system in enumerate(systems):
        known = {each["phone"]: each for each in system["by_phone"]}
        points = [known[each["phone"]] for each in commonest]
        at, look = places + 0.7 * ((number + 0.5) / len(systems) - 0.5), look_of(number)
        low, high = ends(each["interval"]["overcorrection"] for each in points)
        axes.vlines(at, low, high, color=look["color"], linewidth=0.8, alpha=0.6)
        rates = values(each["overcorrection"] for each in points)
        axes.plot(at, rates, linestyle="", markersize=3.5, clip_on=False, **look)
    for place in places[1::2]:
        axes.axvspan(place - 0.5, place + 0.5, color="#f5f5f5", linewidth=0, zorder=0)
    labels = [f"{short(each['phone'], 6)}\n{each['departures']:,}" for each in commonest]
    axes.set_xticks(places, labels)
    axes.set(
        title="Overcorrection by phone",
        xlabel="The dictionary's phone, and departures from it",
        ylabel="Written all the same (%)",
        xlim=(-0.5, max(len(places), 1) - 0.5),
        ylim=(0, 100),
    )
    axes.grid(axis="y")
