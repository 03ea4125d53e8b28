"""The leaderboard as Markdown, LaTeX and CSV, beside its JSON."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from phoneval.benchmark.layout import CONTROLS, Grid, grids, remarks
from phoneval.formats.results import SavedResult
from phoneval.formats.tables import write_csv
from phoneval.formats.writing import write_text

CSV_HEADER = (
    "table",
    "system",
    "published",
    "task",
    "metric",
    "value",
    "rank",
    "sd",
    "low",
    "high",
    "invalid_rate",
    "marks",
    *CONTROLS,
)
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&$#@]|^[-+]|(?<=\d)[.)](?= )")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "±": r"$\pm$",
        "†": r"\dag{}",
        "‡": r"\ddag{}",
    }
)


def export(saved: SavedResult) -> dict[str, Path]:
    paths = {
        name: saved.path.with_suffix(suffix)
        for name, suffix in {
            "markdown": ".md",
            "latex": ".tex",
            "csv": ".csv",
            "json": ".json",
        }.items()
    }
    write_text(paths["markdown"], "\n".join(_markdown(saved.summary)))
    write_text(paths["latex"], "\n".join(_latex(saved.summary)))
    write_csv(paths["csv"], CSV_HEADER, csv_rows(saved.summary))
    return paths


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).strip()


def _markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", _one_line(text))


def _markdown(result: Mapping[str, Any]) -> Iterator[str]:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(_markdown_text, cells))} |"

    for grid in grids(result):
        yield from (f"## {grid.title}", "", line(grid.header))
        yield "|" + ":--|" * grid.labels + "--:|" * (len(grid.header) - grid.labels)
        yield from map(line, grid.rows)
        yield from ("", _markdown_text(" ".join(grid.notes)), "")
    for heading, sentences in remarks(result).items():
        yield from (f"## {heading}", "", *(f"- {_markdown_text(each)}" for each in sentences), "")


def _latex_text(text: str) -> str:
    return _one_line(text).translate(_LATEX)


def _latex(result: Mapping[str, Any]) -> Iterator[str]:
    yield r"% Needs \usepackage{booktabs}."
    for grid in grids(result):
        yield from _latex_table(grid)
    for heading, sentences in remarks(result).items():
        yield from (rf"\paragraph{{{heading}}}", *map(_latex_text, sentences), "")


def _latex_table(grid: Grid) -> Iterator[str]:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(_latex_text, cells)) + r" \\"

    alignment = "l" * grid.labels + "r" * (len(grid.header) - grid.labels)
    yield from (r"\begin{table}", r"\centering\small", rf"\begin{{tabular}}{{{alignment}}}")
    yield from (r"\toprule", line(grid.header), r"\midrule", *map(line, grid.rows), r"\bottomrule")
    caption = _latex_text(f"{grid.title}. {' '.join(grid.notes)}")
    yield from (r"\end{tabular}", rf"\caption{{{caption}}}", r"\end{table}", "")


def csv_rows(result: Mapping[str, Any]) -> Iterator[list[Any]]:
    for table in result["tables"]:
        metrics = {column["name"]: column["metric"] for column in table["columns"]}
        for row in table["rows"]:
            for task, cell in row["cells"].items():
                yield [
                    *(table["name"], row["system"], row["published"], task, metrics[task]),
                    *(cell["value"], cell["rank"], cell["sd"], *(cell["interval"] or (None, None))),
                    *(cell["invalid_rate"], " ".join(cell["marks"])),
                    *map(cell["details"].get("baselines", {}).get, CONTROLS),
                ]
