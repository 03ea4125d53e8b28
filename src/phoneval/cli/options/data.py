"""Options of every command that takes DATA."""

from typing import Any

import click

from phoneval.cli.options.common import bundle
from phoneval.errors import InputError


def _load_arguments(*, columns: tuple[str, ...], **others: Any) -> dict[str, Any]:
    chosen: dict[str, str] = {}
    for pair in columns:
        role, _, name = (part.strip() for part in pair.partition("="))
        if not role or not name:
            raise InputError(f"--column takes ROLE=NAME, such as reference=ipa, not {pair!r}")
        if chosen.setdefault(role.lower(), name) != name:
            raise InputError(f"--column gives {role} twice")
    return {**others, "columns": chosen or None}


data_options = bundle(
    "data_options",
    _load_arguments,
    split=click.option("--split", metavar="SPLIT", help="Only train, validation or test."),
    limit=click.option(
        "--limit",
        type=click.IntRange(min=1),
        metavar="N",
        help="Only N utterances: a fixed sample from across the corpus.",
    ),
    allow_commands=click.option(
        "--allow-commands", is_flag=True, help="Run the shell commands in a wav.scp."
    ),
    columns=click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="ROLE=NAME",
        help="The column, file or tier that plays a role, such as reference=ipa.",
    ),
)
