"""Options that nearly every command has, and the way to bundle others."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="runs",
    show_default=True,
    help="Folder for the store and the results. The same command with the same folder resumes.",
)


def bundle(name: str, build: Callable[..., object], **options: Decorator) -> Decorator:
    """Add `options` to a command, which receives `build(**their values)` as argument `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def bundled(**arguments: Any) -> Any:
            values = {key: arguments.pop(key) for key in options}
            return command(**arguments, **{name: build(**values)})

        decorated: Command = bundled
        for option in reversed(options.values()):
            decorated = option(decorated)
        return decorated

    return decorate
