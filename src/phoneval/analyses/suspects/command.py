"""`phoneval analyze suspects`."""

from __future__ import annotations

from typing import Any

import click

from phoneval.cli.analyze import finish
from phoneval.cli.help import subcommand
from phoneval.cli.options.common import json_option, out_option
from phoneval.cli.options.running import data_options, execution_options, system_options
from phoneval.cli.options.scoring import FILE, convention_options


@subcommand(
    "suspects", "phoneval analyze suspects hama pocketsphinx clips.csv --inventory phones.txt"
)
@click.argument("systems", metavar="SYSTEM...", nargs=-1, required=True)
@click.argument("data")
@click.option(
    "--inventory",
    type=FILE,
    help="The language's phones: a list, or a table with the columns language and phones. "
    "It does not restrict the systems.",
)
@system_options
@data_options
@convention_options
@execution_options
@out_option
@json_option
def command(systems: tuple[str, ...], data: str, as_json: bool, **options: Any) -> None:
    """List the references that are most likely wrong.

    The evidence is symbols outside the inventory, and places where several systems agree against
    the reference. Without --inventory, a phone that no other utterance of the language has counts
    as weak evidence.
    """
    from phoneval.analyses.suspects.measure import analyze_suspects

    finish(analyze_suspects(systems, data, **options), as_json)
