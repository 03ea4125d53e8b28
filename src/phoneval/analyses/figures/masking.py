"""Error, insertions and restoration against the share of phones masked."""

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from phoneval.analyses.figures.style import GREY, WIDTH, ends, look_of, short, values
from phoneval.analyses.result import Record

_CONTROLS: Record = {"audible_rate": ("when audible", "--"), "chance_rate": ("by chance", ":")}


def draw(figure: Figure, summary: Record) -> None:
    figure.set_size_inches(WIDTH, 2.5 + 0.15 * (len(summary["systems"]) // 3))
    errors, insertions, restored = panels = figure.subplots(1, 3, sharex=True)
    metric = "pfer" if any(each["pfer"] is not None for each in summary["rates"]) else "per"
    keys = []
    for number, system in enumerate(summary["systems"]):
        points = [each for each in summary["rates"] if each["system"] == system]
        rates, look = [100 * each["rate"] for each in points], look_of(number)
        for axes, key in zip(panels, (metric, "insertion_rate", "restoration_rate"), strict=True):
            axes.plot(rates, values(each[key] for each in points), clip_on=False, **look)
        band = {"color": look["color"], "alpha": 0.15, "linewidth": 0}
        errors.fill_between(rates, *ends(each["interval"][metric] for each in points), **band)
        aside = values(rates) + 4 * ((number + 0.5) / len(summary["systems"]) - 0.5)
        low, high = ends(each["restoration_interval"] for each in points)
        restored.vlines(aside, low, high, color=look["color"], linewidth=0.6, alpha=0.6)
        for key, (_, dashes) in _CONTROLS.items():
            control = values(each[key] for each in points)
            restored.plot(rates, control, color=look["color"], linestyle=dashes, linewidth=0.9)
        keys.append(Line2D([], [], label=short(system), **look))

    errors.set(title=metric.upper(), ylabel="% of audible phones")
    insertions.set(title="Insertions", ylabel="% of audible phones")
    restored.set(title="Restoration", ylabel="% of removed phones")
    insertions.set_xlabel(f"Phones replaced by {summary['fill']} (%), {short(summary['corpus'])}")
    for axes in panels:
        axes.set_ylim(0, max(axes.get_ylim()[1], 1))
        axes.grid(axis="y")
    figure.legend(handles=keys, loc="outside upper center", ncols=3)
    controls = [Line2D([], [], color=GREY, label=x, linestyle=y) for x, y in _CONTROLS.values()]
    restored.set_ylim(top=1.3 * restored.get_ylim()[1])
    restored.set_yticks([tick for tick in restored.get_yticks() if tick <= 100])
    restored.legend(handles=controls, loc="upper right", fontsize=7, borderaxespad=0)
