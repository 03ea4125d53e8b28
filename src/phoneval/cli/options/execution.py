"""Options that say where inference runs."""

import re

import click

from phoneval.cli.options.common import bundle
from phoneval.running.execution import Execution


def _parse_shard(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    numbers = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    if numbers is None:
        raise click.BadParameter(f"expected I/N, such as 1/8, and got {text!r}")
    return int(numbers[1]), int(numbers[2])


refresh_option = click.option(
    "--refresh", is_flag=True, help="Run the system again, and set its stored output aside."
)
execution_options = bundle(
    "execution",
    Execution,
    workers=click.option(
        "--workers",
        default=1,
        show_default=True,
        help="Processes. They share the GPUs.",
    ),
    device=click.option(
        "--device", default="auto", show_default=True, help="auto, cpu, cuda, cuda:N or mps."
    ),
    shard=click.option(
        "--shard",
        metavar="I/N",
        callback=_parse_shard,
        help="Run part I of N, counting from 1. A last run without --shard gives the result.",
    ),
    scheduler=click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    time_limit=click.option(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="Count a clip as failed if it takes longer.",
    ),
    refresh=refresh_option,
)
