"""`phoneval systems`."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from phoneval.cli.options.common import json_option
from phoneval.cli.options.system import system_options
from phoneval.cli.output import print_json, print_line, print_table
from phoneval.errors import InputError

_FAMILIES = (
    ("hf:ID_OR_FOLDER", "a transformers CTC model or speech encoder"),
    ("whisper:ID_OR_FOLDER", "a Whisper encoder's hidden states"),
    ("cascade:ID_OR_FOLDER", "words from Whisper or a CTC model, then espeak-ng"),
    ("zipa:ID_OR_FOLDER", "another ZIPA model; likewise powsm: and phonetic-xeus:"),
    ("gemini:MODEL", "another Gemini model"),
    ("openai:MODEL", "a model on an OpenAI-compatible server"),
    ("module:object", "your own function, class or object"),
)


@click.command("systems")
@click.argument("name", metavar="[SYSTEM]", required=False)
@click.option("--fetch", is_flag=True, help="Download SYSTEM's model, or try its server, now.")
@system_options
@json_option
def command(name: str | None, fetch: bool, settings: dict[str, Any], as_json: bool) -> None:
    """List the systems and what each needs, or show one with its settings."""
    from phoneval.running.execution import printing_to_stderr
    from phoneval.systems import find_system
    from phoneval.systems.registry import describe, list_systems

    if name is None and (fetch or settings):
        raise InputError("name the system, as in: phoneval systems zipa-ctc --fetch")
    with printing_to_stderr():  # A user's module may print as it is imported.
        if name is None:
            systems = list_systems()
        else:
            system = find_system(name, settings)
            if fetch:
                system.check()
            systems = [describe(system)]
    if as_json:
        print_json({"systems": systems})
    elif name is None:
        _print_all(systems)
    else:
        _print_one(systems[0])


def _print_all(systems: Sequence[Mapping[str, Any]]) -> None:
    for title, columns in (
        ("Systems", ("ready", "gives", "size", "licence")),
        ("How they were made (? marks what is unconfirmed)", ("architecture", "loss", "languages")),
    ):
        rows = [[each["name"], *(_shown(each[column]) for column in columns)] for each in systems]
        print_table(("system", *columns), rows, title=title, labels=1 + len(columns))
    print_table(("form", "meaning"), _FAMILIES, title="Other models", labels=2)
    if waiting := [(each["name"], each["remedy"]) for each in systems if not each["ready"]]:
        print_table(("system", "remedy"), waiting, title="Not ready here", labels=2)


def _print_one(system: Mapping[str, Any]) -> None:
    for key, value in system.items():
        if key != "settings" and value not in (None, []):
            print_line(f"{key}: {_shown(value)}")
    if system["settings"]:
        rows = [(key, str(value)) for key, value in system["settings"].items()]
        print_table(("setting", "value"), rows, title="Settings (--set KEY=VALUE)", labels=2)


def _shown(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(value).replace("_", " ") if isinstance(value, list) else value
