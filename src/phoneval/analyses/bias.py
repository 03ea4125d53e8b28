"""Which answers a prompted model or a probe favours, and how two runs differ."""

import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from phoneval.analyses.phrases import telling_phrases
from phoneval.analyses.probe_results import Source, as_places, open_results, out_of, rows_of
from phoneval.analyses.proportions import shares
from phoneval.analyses.result import AnalysisResult, Record, bounds, publish
from phoneval.analyses.spread import label_spread, place_spread
from phoneval.columns import Columns
from phoneval.errors import InputError, warn
from phoneval.formats.scoring.sources import numbered
from phoneval.probes.metrics import kilometres, place_ranks
from phoneval.probes.result import ProbeResult
from phoneval.scoring.counts import percent
from phoneval.scoring.intervals import Resampler, middle_95
from phoneval.systems.shown import shown_settings

_CHANGES = 10


@dataclass(frozen=True)
class _Run:
    title: str
    result: ProbeResult
    rows: dict[str, Record]

    @property
    def target(self) -> str:
        return str(self.result.saved.summary["target"])

    @cached_property
    def is_right(self) -> dict[str, bool]:
        """By the first seed. A place is right if it is nearer the true one than any other."""
        truth = [row["truth"] for row in self.rows.values()]
        answers = [row["predictions"][0] for row in self.rows.values()]
        right = [answer == true for answer, true in zip(answers, truth, strict=True)]
        if self.target == "place":
            right = (place_ranks(as_places(truth), as_places(answers)) == 1).tolist()
        return dict(zip(self.rows, right, strict=True))

    def shared_with(self, other: "_Run") -> list[str]:
        """The clips of both runs, if they are of one task."""
        ids = [id_ for id_ in self.rows if id_ in other.rows]
        labels = (run.result.saved.summary.get("label") for run in (self, other))
        same = self.target == other.target and next(labels) == next(labels)
        return (
            ids
            if same and all(self.rows[x]["truth"] == other.rows[x]["truth"] for x in ids)
            else []
        )


def analyze_bias(
    *probes: Source, radius_km: float = 50.0, out: str | os.PathLike[str] | None = None
) -> AnalysisResult:
    """Describe the answers of results of `probe`, of their files, or of all those in a folder.

    Each run is compared with the first that has the same clips and labels. Predicted places
    within `radius_km` of a centre are one cluster.
    """
    if not 0 < radius_km < math.inf:
        raise InputError(f"the radius must be above 0 km, not {radius_km}")
    if not probes:
        raise InputError("give at least one probe result")
    opened = [open_results(source) for source in probes]
    results = [result for each in opened for result in each]
    runs = [
        _Run(title, result, {row["id"]: row for row in rows_of(result)})
        for title, result in zip(numbered(list(map(_title, results))), results, strict=True)
    ]
    described = [_describe(run, radius_km) for run in runs]
    comparisons = list(_comparisons(runs, radius_km))
    if len(probes) == len(runs) > 1 and not comparisons:
        warn("these runs do not share their clips and labels, so they are not compared")
    credits = dict.fromkeys(each.saved.summary.get("credit") for each in results)
    return publish(
        out_of(results[0], out),
        "bias",
        runs[0].title + (f", and {len(runs) - 1:,} more" if runs[1:] else ""),
        [[each.saved.path.name for each in results], float(radius_km)],
        {
            "runs": described,
            "comparisons": comparisons,
            "credit": " ".join(filter(None, credits)),
            "failed": {clip: why for each in results for clip, why in each.failed.items()},
        },
        {
            "": ({k: v for k, v in run.items() if _is_cell(k, v)} for run in described),
            "shares": _listed(described, "shares"),
            "confusion": _confusion_rows(described),
            "phrases": _listed(described, "phrases"),
            "comparisons": map(_comparison_row, comparisons),
        },
    )


def _title(result: ProbeResult) -> str:
    """With the settings, which are all that tells thinking on from thinking off."""
    summary = result.saved.summary
    settings = shown_settings(summary.get("settings", {}))
    return f"{summary['title']} ({settings})" if settings else str(summary["title"])


def _describe(run: _Run, radius_km: float) -> Record:
    summary, rows = run.result.saved.summary, list(run.rows.values())
    outcomes = Counter(row["outcome"] for row in rows)
    reasoning: dict[bool, list[str]] = {False: [], True: []}
    for id_, row in run.rows.items():
        if row["outcome"] == "ok" and row.get("reasoning"):
            reasoning[run.is_right[id_]].append(str(row["reasoning"]))
    is_place = run.target == "place"
    return {
        "title": run.title,
        "file": run.result.saved.path.name,
        **{key: summary[key] for key in ("system", "target", "metric", "mean")},
        "clips": len(rows),
        "seeds": len(summary["seeds"]),
        "invalid_rate": percent(len(rows) - outcomes["ok"], len(rows)),
        "outcomes": dict(outcomes.most_common()),
        **(
            place_spread(rows, radius_km)
            if is_place
            else label_spread(rows, summary.get("classes"))
        ),
        "phrases": telling_phrases(reasoning[False], reasoning[True]),
    }


def _comparisons(runs: Sequence[_Run], radius_km: float) -> Iterator[Record]:
    for place, second in enumerate(runs):
        for first in runs[:place]:
            if ids := first.shared_with(second):
                yield _compare(first, second, ids, radius_km)
                break


def _compare(first: _Run, second: _Run, ids: Sequence[str], radius_km: float) -> Record:
    right = [(first.is_right[id_], second.is_right[id_]) for id_ in ids]
    cells = Counter(right)
    units = Columns(ids, {"speaker": [first.rows[id_].get("speaker") for id_ in ids]}).units()
    resampled = Resampler(units).sums([(after - before, 1) for before, after in right])
    before, after = ([run.rows[id_]["predictions"][0] for id_ in ids] for run in (first, second))
    changes: Counter[tuple[Any, Any]] = Counter()
    if first.target == "place":
        near = kilometres(as_places(before), as_places(after)) <= radius_km
        same = sum(
            bool(close) or a is b is None for close, a, b in zip(near, before, after, strict=True)
        )
    else:
        changes.update(pair for pair in zip(before, after, strict=True) if pair[0] != pair[1])
        same = len(ids) - changes.total()
    return {
        "first": first.title,
        "second": second.title,
        "clips": len(ids),
        "same_answer": percent(same, len(ids)),
        "both_right": cells[True, True],
        "only_first_right": cells[True, False],
        "only_second_right": cells[False, True],
        "both_wrong": cells[False, False],
        "accuracy_change": percent(cells[False, True] - cells[True, False], len(ids)),
        "interval": middle_95(shares(*resampled.T)) if len(ids) > 1 else None,
        "unit": units.name,
        "changes": [
            {"from": a, "to": b, "clips": n} for (a, b), n in changes.most_common(_CHANGES)
        ],
    }


def _is_cell(key: str, value: object) -> bool:
    return key not in ("shares", "confusion", "phrases") and value is not None


def _listed(runs: Sequence[Record], key: str) -> Iterator[Record]:
    return ({"run": run["title"], **each} for run in runs for each in run[key])


def _confusion_rows(runs: Sequence[Record]) -> Iterator[Record]:
    for run in runs:
        if confusion := run["confusion"]:
            labels = [*confusion["labels"], None]
            for row, column in np.argwhere(confusion["counts"]).tolist():
                cell = {"truth": labels[row], "answer": labels[column]}
                yield {"run": run["title"], **cell, "count": confusion["counts"][row][column]}


def _comparison_row(comparison: Record) -> Record:
    row = {key: value for key, value in comparison.items() if key not in ("interval", "changes")}
    return row | bounds("accuracy_change", comparison["interval"])
