"""Inventory scores over the threshold and by language, or the phones found where none is known."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phoneval.analyses.figures.style import BLUE, GREEN, GREY, ORANGE, WIDTH, note_if_cut, short
from phoneval.analyses.result import Record

_MOST_BARS = 50
_MOST_PANELS = 6
_STATUS_COLOURS = {"found": BLUE, "missed": "#c8c8c8", "spurious": ORANGE, "unjudged": BLUE}


def draw(figure: Figure, summary: Record) -> None:
    languages = summary["languages"]
    figure.suptitle(f"{short(summary['system'])} on {short(summary['corpus'])}", x=0.01, ha="left")
    if not summary["curve"]:
        shown = languages[:_MOST_PANELS]
        figure.set_size_inches(WIDTH, 0.5 + 1.5 * len(shown))
        note_if_cut(figure, len(shown), len(languages), "languages")
        rows = figure.subplots(len(shown), squeeze=False).flat
        for axes, language in zip(rows, shown, strict=True):
            _draw_phones(axes, language)
        return
    figure.set_size_inches(WIDTH, 4.6)
    panels = figure.subplot_mosaic([["exact", "featured"], ["below", "below"]])
    for match, title in (("exact", "Exact"), ("featured", "Feature-weighted")):
        _draw_curve(panels[match], summary["curve"], match, title)
    panels["featured"].legend(loc="lower left")
    if majority := summary["baselines"].get("majority"):
        label = "F1 of the other languages' usual phones"
        line = panels["exact"].axhline(majority, color=GREY, linestyle=":", label=label)
        panels["exact"].legend(handles=[line], loc="upper left")
    judged = [each for each in languages if each["against"]]
    if len(judged) == 1:
        _draw_phones(panels["below"], judged[0])
    else:
        _draw_languages(panels["below"], judged)


def _draw_curve(axes: Axes, curve: list[Record], match: str, title: str) -> None:
    thresholds = [f"{each['threshold']:g}" for each in curve]
    lines = (("precision", ORANGE, "^"), ("recall", GREEN, "v"), ("f1", BLUE, "o"))
    for name, colour, marker in lines:
        scores = [each[match][name] for each in curve]
        label = name.capitalize()
        axes.plot(thresholds, scores, label=label, color=colour, marker=marker, clip_on=False)
    axes.set(title=title, xlabel="Threshold (% of predicted phones)", ylabel="%")
    axes.set_ylim(0 if match == "exact" else min(axes.get_ylim()[0], 80), 100)
    axes.grid(axis="y")


def _draw_languages(axes: Axes, languages: list[Record]) -> None:
    ranked = sorted(languages, key=lambda each: -each["exact"]["f1"])
    places, below = range(len(ranked)), [0] * len(ranked)
    for status in ("found", "missed", "spurious"):
        counts = [len(each[status]) * (-1 if status == "spurious" else 1) for each in ranked]
        bottom = 0 if status == "spurious" else below
        axes.bar(places, counts, bottom=bottom, color=_STATUS_COLOURS[status], label=status)
        below = counts
    names = [short(each["language"], 12) for each in ranked]
    axes.set_xticks(places, names, rotation=90, fontsize=min(7, 400 / len(ranked)))
    axes.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    axes.set(title="Languages, by exact F1", ylabel="Phones", xlim=(-1, len(ranked)))
    _legend_above(axes)


def _draw_phones(axes: Axes, language: Record) -> None:
    phones = [
        (each, status) for status in ("found", "spurious", "unjudged") for each in language[status]
    ]
    phones = sorted(phones, key=lambda each: -each[0]["predicted"])[:_MOST_BARS]
    for status in dict.fromkeys(status for _, status in phones):
        bars = {n: each["predicted"] for n, (each, kind) in enumerate(phones) if kind == status}
        axes.bar(list(bars), list(bars.values()), color=_STATUS_COLOURS[status], label=status)
    axes.set_xticks(range(len(phones)), [short(each["phone"], 6) for each, _ in phones])
    axes.set(title=short(language["language"]), ylabel="Times written", xlim=(-1, len(phones)))
    axes.locator_params(axis="y", integer=True)
    if missed := " ".join(each["phone"] for each in language["missed"]):
        axes.set_xlabel(f"Missed: {short(missed, 110)}", color=GREY)
    if language["against"] and phones:
        _legend_above(axes)


def _legend_above(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
