"""The leaderboard as plain text in rows and columns, for the terminal and the exports."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from phoneval.benchmark.cells import MARKS

CONTROLS = ("chance", "majority", "length")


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
    if controls := list(_controls(result["tables"])):
        header = ["Table", "Task", "System", "Score", *(each.capitalize() for each in CONTROLS)]
        note = "What can be scored without listening, beside the system with the smallest lead."
        yield Grid("Controls", header, controls, 3, [note])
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
    used = [(None, task["name"], text) for task in result["tasks"] if (text := _source(task))]
    sections = {"Notes": flagged, "Skipped": skipped, "Data": used}
    return {heading: _grouped(items) for heading, items in sections.items() if items}


def skipped_name(skipped: Mapping[str, Any]) -> str:
    return " on ".join(filter(None, (skipped["system"], skipped["task"])))


def _source(task: Mapping[str, Any]) -> str:
    unverified = ", ".join(task["unverified"]).replace("_", " ")
    facts = {"References": task["provenance"], "Not verified against the paper": unverified}
    return " ".join(
        [task["credit"], *(f"{k}: {fact}." for k, fact in facts.items() if fact)]
    ).strip()


def _grouped(items: Sequence[tuple[str | None, str | None, str]]) -> list[str]:
    """A sentence for each text, naming together the systems that it concerns on the same tasks."""
    tasks: dict[tuple[str, str | None], dict[str | None, None]] = defaultdict(dict)
    for system, task, text in items:
        tasks[text, system][task] = None
    systems = defaultdict(list)
    for (text, system), names in tasks.items():
        systems[text, tuple(names)].append(system)
    lines = []
    for (text, shared), who in systems.items():
        sides = (", ".join(filter(None, side)) for side in (who, shared))
        lines.append(f"{' on '.join(filter(None, sides))}: {text}")
    return lines


def _controls(tables: Sequence[Mapping[str, Any]]) -> Iterator[list[str]]:
    """For each task, the controls of the system that stands nearest to its own."""
    for table in tables:
        for task in (column["name"] for column in table["columns"]):
            margins = [
                (cell["value"] - max(baselines.values()), row["system"], cell["value"], baselines)
                for row in table["rows"]
                if (cell := row["cells"].get(task))
                and (baselines := cell["details"].get("baselines"))
            ]
            if margins:
                _, system, value, baselines = min(margins, key=lambda each: each[0])
                figures = [value, *map(baselines.get, CONTROLS)]
                texts = ("-" if each is None else f"{each:.1f}" for each in figures)
                yield [table["name"], task, system, *texts]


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
    notes = list(table["notes"])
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
    if table["name"] == "groups":  # It compares probes, so no column ranks the systems.
        return Grid(table["title"], ["System", *columns], [row[1:] for row in rows], 1, notes)
    return Grid(table["title"], ["#", "System", *columns], rows, 2, [f"Ranked by {order}.", *notes])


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
