"""Options that configure a system."""

from pathlib import Path
from typing import Any

import click

from phoneval.cli.options.common import bundle
from phoneval.errors import InputError


def _settings(assignments: tuple[str, ...], trust_remote_code: bool) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not key or not equals:
            raise InputError(f"--set takes KEY=VALUE, not {assignment!r}")
        if settings.setdefault(key, value) != value:
            raise InputError(f"--set gives {key} two values")
    if trust_remote_code:
        settings["trust_remote_code"] = True
    return settings


system_options = bundle(
    "settings",
    _settings,
    assignments=click.option(
        "--set",
        "assignments",
        multiple=True,
        metavar="KEY=VALUE",
        help="A setting of the system. `phoneval systems NAME` lists them.",
    ),
    trust_remote_code=click.option(
        "--trust-remote-code",
        is_flag=True,
        help="Let a model run the Python code that comes with it.",
    ),
)

inventory_option = click.option(
    "--inventory",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write only the phones that this file lists, in IPA.",
)
