"""`phoneval benchmark`: systems on tasks, then the leaderboard."""

from pathlib import Path
from typing import Any

import click

from phoneval.cli.options.common import json_option, out_option
from phoneval.cli.options.execution import execution_options
from phoneval.cli.output import print_json, print_line, print_table
from phoneval.errors import InputError


@click.command("benchmark")
@click.argument("plan")
@click.option(
    "--system", "systems", multiple=True, metavar="SYSTEM", help="Add a system to the plan's own."
)
@click.option("--data", multiple=True, metavar="TASK=PATH", help="Where a task's corpus is.")
@click.option("--allow-commands", is_flag=True, help="Run the shell commands in a wav.scp.")
@execution_options
@out_option
@json_option
def command(plan: str, data: tuple[str, ...], out: Path, as_json: bool, **options: Any) -> None:
    """Run every system of PLAN on every task, and print the leaderboard.

    PLAN is a TOML file, or one of the plans that come with phoneval: paper and quick.
    """
    from phoneval.benchmark.layout import grids, remarks
    from phoneval.benchmark.run import run_benchmark

    result = run_benchmark(plan, out=out, data=dict(map(_location, data)), **options)
    summary = result.to_dict()
    if as_json:
        print_json(summary)
    else:
        for grid in grids(summary):
            print_table(grid.header, grid.rows, title=grid.title, labels=grid.labels)
            print_line("\n".join(grid.notes))
        saved = {"Saved": list(map(str, result.exports.values()))}
        for heading, sentences in (remarks(summary) | saved).items():
            print_line("\n  ".join([f"\n{heading}", *sentences]))
    if not result.ok:
        click.get_current_context().exit(1)


def _location(pair: str) -> tuple[str, str]:
    task, _, path = (part.strip() for part in pair.partition("="))
    if not task or not path:
        raise InputError(f"--data takes TASK=PATH, such as L2-so=corpora/so762, not {pair!r}")
    return task, path
