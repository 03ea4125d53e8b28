"""The paper's own figures."""

import tomllib
from functools import cache
from importlib.resources import files

SOURCE = "the PRiSM paper (arXiv 2601.14046v1), Tables 3 and 4"


@cache
def published(table: str) -> dict[str, dict[str, float]]:
    """Each system's figures in one table, by column."""
    tables = tomllib.loads(
        files("phoneval.benchmark").joinpath("published.toml").read_text("utf-8")
    )
    if table not in tables:
        return {}
    columns, rows = tables[table]["columns"], tables[table]["rows"]
    return {system: dict(zip(columns, values, strict=True)) for system, values in rows.items()}
