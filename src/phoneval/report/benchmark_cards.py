"""A benchmark's card: its own tables, with ties for first place marked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from phoneval.benchmark.summary import BenchmarkSummary, Cell
from phoneval.benchmark.views import leaderboard_tables, remarks
from phoneval.errors import counted
from phoneval.report.boards import Board
from phoneval.report.cards import Card, Definitions, Remarks
from phoneval.report.names import anchor_for
from phoneval.report.rankings import Rankings, tied_for_first
from phoneval.report.wording import CONVENTION_WORDS, PROBE_NAMES
from phoneval.results import Result
from phoneval.tables import Estimate


def benchmark_card(saved: Result[BenchmarkSummary], boards: Sequence[Board]) -> Card:
    summary = saved.summary
    lower_is_better = {table.name: table.lower_is_better for table in summary.tables}

    def tied(table: str, _: str, cells: Mapping[str, Cell]) -> set[str]:
        return tied_for_first(
            {system: Estimate(cell.value, cell.interval) for system, cell in cells.items()},
            lower_is_better=lower_is_better[table],
            paired_tie=lambda one, other: paired_tie(cells[one], cells[other], boards),
        )

    tables = [
        replace(table, detail=table.name == "agreement")
        for table in leaderboard_tables(summary, tied)
    ]
    about = [
        *((task.name, task.title) for task in summary.tasks if task.title != task.name),
        ("Convention", f"{summary.convention}. {CONVENTION_WORDS.get(summary.convention, '')}"),
    ]
    folded = [
        Remarks(heading, sentences, detail=True) for heading, sentences in remarks(summary).items()
    ]
    return Card(
        anchor_for("benchmark", saved.path.name),
        "benchmark",
        f"Benchmark: {summary.plan}",
        [*tables, Definitions(about), *folded],
        facts=[counted(len(summary.systems), "system"), counted(len(summary.tasks), "task")],
    )


def paired_tie(one: Cell, other: Cell, boards: Sequence[Board]) -> bool | None:
    """Whether the runs behind two cells are tied. None unless one board holds both."""
    for board in boards:
        entries = {entry.saved.key: entry for entry in board.entries}
        if one.result in entries and other.result in entries and one.result != other.result:
            return entries[other.result].name in board.ties(entries[one.result], "pfer")
    return None


def benchmark_rankings(summary: BenchmarkSummary, *, published: bool) -> Rankings:
    return {
        f"{PROBE_NAMES.get(table.name, 'PFER')}, {column}": {
            row.system: row.cells[column].rank
            for row in table.rows
            if row.published == published and column in row.cells
        }
        for table in summary.tables
        if table.name in ("pfer", *PROBE_NAMES)
        for column in table.ranked_by
    }
