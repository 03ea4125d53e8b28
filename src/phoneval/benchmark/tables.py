"""The leaderboard's tables, as data. docs/benchmark.md gives their keys."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

from phoneval.benchmark.cells import SCORE_WEIGHTS, Cell, aggregate, group_weights
from phoneval.benchmark.published import published
from phoneval.errors import some
from phoneval.probes.metrics import kendall_tau
from phoneval.probes.tasks import TASKS

Figures = Mapping[str, Mapping[str, Cell]]
"""By system, then by column."""
Table = dict[str, Any]

TITLES = {
    "pfer": "Phone feature error rate (lower is better)",
    "transcript": "Transcript probe",
    "representation": "Representation probe",
    "prompt": "Zero-shot prompt",
    "few-shot": "Few-shot prompt",
}
_GROUPS = ("pathological", "second language", "multilingual")
_PROBES = ("transcript", "representation")


def leaderboard(measured: Mapping[str, Figures], metrics: Mapping[str, str]) -> dict[str, Any]:
    """`measured` is by table. `metrics` has each task's metric, in the plan's order."""
    tables = [_task_table(name, measured[name], metrics) for name in TITLES if measured.get(name)]
    ours, theirs = _rankings(tables, False), _rankings(tables, True)
    if by_group := _group_table(measured):
        tables.append(by_group)
    return {
        "tables": tables,
        "rankings": ours,
        "agreement": _agreement(ours, False) + _agreement(theirs, True),
    }


def _task_table(name: str, ours: Figures, metrics: Mapping[str, str]) -> Table:
    aggregates = {"Score": SCORE_WEIGHTS}
    if name == "pfer":
        aggregates = {"Seen": group_weights("seen"), "Unseen": group_weights("unseen")}
    ours = {system: _with_aggregates(cells, aggregates) for system, cells in ours.items()}
    theirs = {
        system: _with_aggregates(cells, aggregates) for system, cells in _published(name).items()
    }
    known = {**metrics, **dict.fromkeys(aggregates, "pfer" if name == "pfer" else "score")}
    columns = {
        key: metric for key, metric in known.items() if any(key in each for each in ours.values())
    }
    table = _table(
        name, TITLES[name], columns, ours, theirs, [key for key in aggregates if key in columns]
    )
    if columns.keys() & TASKS.keys():
        table["notes"] = [
            f"No {title} is given for {some(lacking)}: it needs {some(weights, len(weights))}."
            for title, weights in aggregates.items()
            if (lacking := [system for system, cells in ours.items() if title not in cells])
        ]
    return table


def _published(name: str) -> Figures:
    return {
        system: {column: Cell(value=value) for column, value in figures.items()}
        for system, figures in published(name).items()
    }


def _with_aggregates(
    cells: Mapping[str, Cell], aggregates: Mapping[str, Mapping[str, float]]
) -> dict[str, Cell]:
    made = {title: aggregate(cells, weights) for title, weights in aggregates.items()}
    # A published aggregate stands as printed, since it was made from unrounded figures.
    return {title: cell for title, cell in made.items() if cell} | dict(cells)


def _group_table(measured: Mapping[str, Figures]) -> Table | None:
    ours = _by_group({kind: measured.get(kind, {}) for kind in _PROBES})
    if not ours:
        return None
    theirs = _by_group({kind: _published(kind) for kind in _PROBES})
    titles = [f"{group}: {kind}" for group in _GROUPS for kind in _PROBES]
    columns = {title: "mean" for title in titles if any(title in each for each in ours.values())}
    return _table("groups", "The two probes by task group", columns, ours, theirs, [])


def _by_group(probes: Mapping[str, Figures]) -> Figures:
    """Group means, where a system has every task of the group under both probes."""
    figures: dict[str, dict[str, Cell]] = {}
    for system in probes["transcript"]:
        for group in _GROUPS:
            means = {
                f"{group}: {kind}": mean
                for kind in _PROBES
                if (mean := aggregate(probes[kind].get(system, {}), group_weights(group)))
            }
            if len(means) == len(_PROBES):
                figures.setdefault(system, {}).update(means)
    return figures


def _table(
    name: str,
    title: str,
    columns: Mapping[str, str],
    ours: Figures,
    theirs: Figures,
    aggregates: Sequence[str],
) -> Table:
    fullest = max(columns, key=lambda column: sum(column in each for each in ours.values()))
    ranked_by = list(aggregates) or [fullest]
    sign = 1 if name == "pfer" else -1
    return {
        "name": name,
        "title": title,
        "lower_is_better": name == "pfer",
        "columns": [
            {"name": column, "metric": metric, "aggregate": column in aggregates}
            for column, metric in columns.items()
        ],
        "ranked_by": ranked_by,
        "rows": [
            {**row, "published": figures is theirs}
            for figures in (ours, theirs)
            for row in _rows(figures, list(columns), ranked_by[-1], sign)
        ],
        "notes": [],
    }


def _rows(figures: Figures, columns: Sequence[str], order: str, sign: int) -> list[dict[str, Any]]:
    def ranked(column: str, cell: Cell) -> dict[str, Any]:
        rivals = (each[column].value for each in figures.values() if column in each)
        return {**asdict(cell), "rank": 1 + sum(sign * r < sign * cell.value for r in rivals)}

    rows: list[dict[str, Any]] = [
        {
            "system": system,
            "cells": {key: ranked(key, cells[key]) for key in columns if key in cells},
        }
        for system, cells in figures.items()
        if cells.keys() & set(columns)
    ]
    return sorted(rows, key=lambda row: row["cells"].get(order, {}).get("rank", len(rows) + 1))


def _rankings(tables: Sequence[Table], from_paper: bool) -> dict[str, dict[str, int]]:
    """Each system's rank, in the columns by which the tables are ranked."""
    return {
        f"{table['name']}: {column}": {
            row["system"]: row["cells"][column]["rank"]
            for row in table["rows"]
            if row["published"] == from_paper and column in row["cells"]
        }
        for table in tables
        for column in table["ranked_by"]
    }


def _agreement(rankings: Mapping[str, Mapping[str, int]], from_paper: bool) -> list[dict[str, Any]]:
    pairs = []
    for (first, one), (second, other) in combinations(rankings.items(), 2):
        common = [system for system in one if system in other]
        ranks = [[ranking[each] for each in common] for ranking in (one, other)]
        if all(len(set(each)) > 1 for each in ranks):  # A tie of all is no order to agree with.
            pairs.append(
                {
                    "first": first,
                    "second": second,
                    "systems": len(common),
                    "kendall_tau": kendall_tau(*ranks),
                    "published": from_paper,
                }
            )
    return pairs
