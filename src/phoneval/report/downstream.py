"""Probes, gathered by the question that they answer, and ties among figures with intervals."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from phoneval.charts import Chart, Map
from phoneval.formats.results import SavedResult
from phoneval.report.boards import Board, recordings_of
from phoneval.report.names import distinct, system_names
from phoneval.report.wording import PROBE_NAMES

Figure = Mapping[str, Any]
"""A `value` and its `interval`, which may be None."""


@dataclass(frozen=True)
class ProbeRow:
    name: str
    saved: SavedResult
    is_tied: bool

    @cached_property
    def places(self) -> Chart | None:
        """For a probe of places. None where its rows are missing."""
        pairs = [(row["truth"], row["predictions"][0]) for row in self.saved.rows()]
        return Chart("Places", [Map("True and predicted places", pairs)]) if pairs else None


@dataclass(frozen=True)
class ProbeTask:
    title: str
    summary: Mapping[str, Any]
    methods: Mapping[str, Sequence[ProbeRow]]
    """For each kind of probe, the best first."""


def gather_probes(probes: Sequence[SavedResult]) -> list[ProbeTask]:
    groups = defaultdict(list)
    for saved in probes:
        asked = [saved.summary[key] for key in ("label", "metric", "clips")]
        truths = sorted((row["id"], json.dumps(row["truth"])) for row in saved.rows())
        recordings = recordings_of(saved.summary)
        groups[json.dumps([asked, recordings, truths or saved.path.name])].append(saved)
    titles = distinct(_title(group[0].summary) for group in groups.values())
    return [
        ProbeTask(title, group[0].summary, _by_method(group))
        for title, group in zip(titles, groups.values(), strict=True)
    ]


def tied_for_first(
    figures: Mapping[str, Figure], lower_is_better: bool, boards: Sequence[Board] = ()
) -> set[str]:
    """The best and those not clearly behind it, or none where the best stands alone."""
    if not figures:
        return set()
    best = (min if lower_is_better else max)(figures, key=lambda name: figures[name]["value"])
    tied = {
        name
        for name, figure in figures.items()
        if name != best and not _clearly_apart(figures[best], figure, boards)
    }
    return tied | {best} if tied else tied


def _clearly_apart(one: Figure, other: Figure, boards: Sequence[Board]) -> bool:
    for board in boards:
        first, second = (
            next((each for each in board.entries if _is_figure_of(figure, each.summary)), None)
            for figure in (one, other)
        )
        if first and second and first is not second:
            return second.name not in board.ties(first, "pfer")
    # With no paired test, the two intervals' reaches towards each other add as errors do.
    low, high = sorted((one, other), key=lambda figure: figure["value"])
    if not (low["interval"] and high["interval"]):
        return False
    reach = math.hypot(low["interval"][1] - low["value"], high["value"] - high["interval"][0])
    return bool(high["value"] - low["value"] > reach)


def _is_figure_of(figure: Figure, score: Mapping[str, Any]) -> bool:
    details = figure.get("details", {})
    same_test = all(details.get(key) == score[key] for key in ("per", "utterances", "signature"))
    return same_test and figure["value"] == score["pfer"]


def _title(summary: Mapping[str, Any]) -> str:
    subject = f"{', '.join(summary['label'])} in {summary['corpus']}"
    return f"{summary['task']}: {subject}" if summary["task"] else subject


def _by_method(group: Sequence[SavedResult]) -> dict[str, list[ProbeRow]]:
    methods = {}
    for kind, method in PROBE_NAMES.items():
        results = [each for each in group if _kind(each.summary) == kind]
        results.sort(key=lambda each: -each.summary["mean"])
        summaries = [each.summary for each in results]
        names = system_names(list(map(_with_layer, summaries)))
        figures = [
            {"value": each["mean"], "interval": each["interval"][each["metric"]]}
            for each in summaries
        ]
        tied = tied_for_first(dict(zip(names, figures, strict=True)), lower_is_better=False)
        if results:
            methods[method] = [
                ProbeRow(name, saved, name in tied)
                for name, saved in zip(names, results, strict=True)
            ]
    return methods


def _kind(summary: Mapping[str, Any]) -> str:
    return "few-shot" if summary["few_shot"] else str(summary["probe"])


def _with_layer(summary: Mapping[str, Any]) -> Mapping[str, Any]:
    if summary["layer"] in (None, "last"):
        return summary
    return {**summary, "settings": {**summary["settings"], "layer": summary["layer"]}}
