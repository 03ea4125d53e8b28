"""The leaderboard as plain text in rows and columns, for the terminal and the exports."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from phoneval.benchmark.cells import MARKS
from phoneval.errors import some


class Grid(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int
    """How many columns, from the left, are not numbers."""
    notes: Sequence[str]


def grids(result: Mapping[str, Any]) -> Iterator[Grid]:
    for table in result["tables"]:
        yield _score_grid(table, result["published_source"])
    if result["agreement"]:
        rows = [
            [
                pair["first"],
                pair["second"],
                "published" if pair["published"] else "this run",
                str(pair["systems"]),
                f"{pair['kendall_tau']:.0f}",
            ]
            for pair in result["agreement"]
        ]
        header = ["Ranking", "Against", "Figures", "Systems", "Kendall's tau"]
        yield Grid(
            "How far the rankings agree",
            header,
            rows,
            3,
            ["100 is the same order, and -100 its reverse."],
        )


def remarks(result: Mapping[str, Any]) -> dict[str, list[str]]:
    """Under each heading, sentences on what was flagged, skipped and used."""
    flagged = [
        (row["system"], task, text)
        for table in result["tables"]
        for row in table["rows"]
        for task, cell in row["cells"].items()
        for code, text in cell["flags"].items()
        if code not in ("length", "chance")
    ]
    skipped = [(each["system"], each["task"], each["reason"]) for each in result["skipped"]]
    credits = [
        task["credit"] + (f" References: {task['provenance']}." if task["provenance"] else "")
        for task in result["tasks"]
    ]
    used = [
        (None, task["name"], text.strip())
        for task, text in zip(result["tasks"], credits, strict=True)
        if text
    ]
    sections = {"Notes": flagged, "Skipped": skipped, "Data": used}
    return {heading: _grouped(items) for heading, items in sections.items() if items}


def _grouped(items: Sequence[tuple[str | None, str | None, str]]) -> list[str]:
    """One sentence for each distinct text, naming the systems and tasks that it concerns."""
    concerned: dict[str, list[tuple[str | None, str | None]]] = defaultdict(list)
    for system, task, text in items:
        concerned[text].append((system, task))
    lines = []
    for text, pairs in concerned.items():
        sides = (some(filter(None, dict.fromkeys(side)), 15) for side in zip(*pairs, strict=True))
        lines.append(f"{' on '.join(filter(None, sides))}: {text}")
    return lines


def _score_grid(table: Mapping[str, Any], source: str) -> Grid:
    columns, order = [column["name"] for column in table["columns"]], table["ranked_by"][-1]
    rows = [
        [
            "" if row["published"] else str(row["cells"].get(order, {}).get("rank", "-")),
            row["system"] + (" (published)" if row["published"] else ""),
            *(_cell_text(row["cells"].get(column)) for column in columns),
        ]
        for row in table["rows"]
    ]
    cells = [cell for row in table["rows"] for cell in row["cells"].values()]
    notes = [f"Ranked by {order}.", *table["notes"]]
    if any(cell["sd"] is not None for cell in cells):
        notes.append("± is the standard deviation over seeds.")
    if any(cell["sd"] is None and cell["interval"] for cell in cells):
        notes.append("Brackets hold 95% intervals.")
    notes += [
        f"{symbol} {meaning}."
        for mark, (symbol, meaning) in MARKS.items()
        if any(mark in cell["marks"] for cell in cells)
    ]
    if any(row["published"] for row in table["rows"]):
        notes.append(f"Published figures are from {source}.")
    return Grid(table["title"], ["#", "System", *columns], rows, 2, notes)


def _cell_text(cell: Mapping[str, Any] | None) -> str:
    if cell is None:
        return "-"
    text = f"{cell['value']:.1f}" + "".join(MARKS[mark][0] for mark in cell["marks"])
    if cell["sd"] is not None:
        text += f" ± {cell['sd']:.1f}"
    elif cell["interval"]:
        text += " [{:.1f}, {:.1f}]".format(*cell["interval"])
    if cell["invalid_rate"] is not None:
        text += f" ({cell['invalid_rate']:.1f}% invalid)"
    return text
