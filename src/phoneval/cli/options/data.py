"""Options of every command that takes DATA."""

from typing import Any

import click

from phoneval.cli.options.common import bundle, sheet_option, utterance_tier_option
from phoneval.errors import InputError


def _load_arguments(*, columns: tuple[str, ...], **others: Any) -> dict[str, Any]:
    chosen: dict[str, str] = {}
    for pair in columns:
        role, _, name = (part.strip() for part in pair.partition("="))
        if not role or not name:
            raise InputError(f"--column takes ROLE=NAME, such as reference=ipa, not {pair!r}")
        if chosen.setdefault(role.lower(), name) != name:
            raise InputError(f"--column gives {role} twice")
    given = {name: value for name, value in others.items() if value is not None}
    return {**given, "columns": chosen or None}


data_options = bundle(
    "data_options",
    _load_arguments,
    split=click.option(
        "--split", metavar="SPLIT", help="Use only this split: train, validation or test."
    ),
    limit=click.option(
        "--limit",
        type=click.IntRange(min=1),
        metavar="N",
        help="Use only N utterances: a fixed sample of the corpus.",
    ),
    allow_commands=click.option(
        "--allow-commands", is_flag=True, help="Run the shell commands in a wav.scp."
    ),
    columns=click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="ROLE=NAME",
        help="The column or tier that holds a field, such as reference=ipa. Can be repeated.",
    ),
    utterance_tier=utterance_tier_option,
    sheet=sheet_option,
)
