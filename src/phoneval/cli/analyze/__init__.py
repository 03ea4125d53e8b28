"""`phoneval analyze`: a file for each analysis."""

import click

from phoneval.cli.analyze import attribution, bias, inventory, masking, overcorrection


@click.group("analyze")
def command() -> None:
    """Tell whether a system listens or guesses."""


for module in (masking, overcorrection, inventory, attribution, bias):
    command.add_command(module.command)
