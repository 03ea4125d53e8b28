"""How ranks move from one way of measuring to the next."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from phoneval.report.boards import Board
from phoneval.report.downstream import ProbeTask
from phoneval.report.wording import METRIC_NAMES, PROBE_NAMES

Rankings = Mapping[tuple[str, str], Mapping[str, int]]
"""For each measure and what it was measured on, each system's rank."""


class Stop(NamedTuple):
    column: int
    row: int
    """Systems of equal rank take a row each."""
    rank: int


@dataclass(frozen=True)
class RankChart:
    title: str
    columns: Sequence[tuple[str, str]]
    lines: Mapping[str, Sequence[Stop]]
    rows: int


def rank_charts(
    boards: Sequence[Board], tasks: Sequence[ProbeTask], benchmarks: Sequence[Mapping[str, Any]]
) -> list[RankChart]:
    charts = [
        _chart(f"Measured here: {each['plan']}", _of_benchmark(each, published=False))
        for each in benchmarks
    ]
    if not any(charts) and tasks:
        charts.append(_chart("Measured here", _of_results(boards, tasks)))
    charts += [
        _chart("Published in the PRiSM paper", _of_benchmark(each, published=True))
        for each in benchmarks[:1]
    ]
    return list(filter(None, charts))


def _of_benchmark(benchmark: Mapping[str, Any], *, published: bool) -> Rankings:
    return {
        (PROBE_NAMES.get(table["name"], "PFER"), column): {
            row["system"]: row["cells"][column]["rank"]
            for row in table["rows"]
            if row["published"] == published and column in row["cells"]
        }
        for table in benchmark["tables"]
        if table["name"] in ("pfer", *PROBE_NAMES)
        for column in table["ranked_by"]
    }


def _of_results(boards: Sequence[Board], tasks: Sequence[ProbeTask]) -> Rankings:
    rankings = {
        (METRIC_NAMES[board.metric], board.title): _ranked(
            {each.name: each.summary[board.metric] or 0 for each in board.entries}
        )
        for board in boards
    }
    for method in PROBE_NAMES.values():
        for task in tasks:
            rows = task.methods.get(method, ())
            rankings[method, task.title] = _ranked({r.name: -r.saved.summary["mean"] for r in rows})
    return rankings


def _ranked(losses: Mapping[str, float]) -> dict[str, int]:
    return {
        name: 1 + sum(other < loss for other in losses.values()) for name, loss in losses.items()
    }


def _chart(title: str, rankings: Rankings) -> RankChart | None:
    """None unless two systems can be followed through two rankings."""
    contests = {column: ranks for column, ranks in rankings.items() if len(ranks) > 1}
    appearances = Counter(name for ranks in contests.values() for name in ranks)
    travellers = {name for name, count in appearances.items() if count > 1}
    columns = [column for column, ranks in contests.items() if len(travellers & ranks.keys()) > 1]
    if len(columns) < 2:
        return None
    lines = defaultdict(list)
    for number, column in enumerate(columns):
        for row, (name, rank) in enumerate(sorted(contests[column].items(), key=lambda x: x[1])):
            lines[name].append(Stop(number, row, rank))
    return RankChart(title, columns, lines, max(len(contests[column]) for column in columns))
