"""What commands print. Users' text goes through here, so it is never read as markup."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

from phoneval.tables import Table
from phoneval.tables.escaping import visible


def print_json(content: Mapping[str, Any]) -> None:
    click.echo(json.dumps(content, ensure_ascii=False, allow_nan=False))


def print_line(text: str = "") -> None:
    click.echo(visible(text))


def print_tables(*tables: Table) -> None:
    """Print each after an empty line."""
    for table in tables:
        click.echo(f"\n{table.text(styled=True)}")


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, title: str = "", labels: int = 1
) -> None:
    """Print `labels` columns flush left, and the rest, which are numbers, flush right."""
    from rich.cells import cell_len

    cells = [list(header), *([visible(cell_text(value)) for value in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    if title:
        click.secho(f"\n{visible(title)}", bold=True)
    for number, row in enumerate(cells):
        padded = []
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            gap = " " * (width - cell_len(cell))
            padded.append(cell + gap if index < labels else gap + cell)
        click.secho("  ".join(padded).rstrip(), dim=number == 0)


def cell_text(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.2f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return str(value)
