"""`phoneval report`: one page from the results in a folder."""

from pathlib import Path

import click
from click.core import ParameterSource

from phoneval.cli.options.common import json_option
from phoneval.cli.output import print_json, print_line
from phoneval.errors import InputError


@click.command("report")
@click.argument("out", metavar="DIR", type=click.Path(path_type=Path), default="runs")
@click.option("--audio", is_flag=True, help="Embed recordings. Whoever has the page can hear them.")
@click.option(
    "--audio-megabytes",
    type=float,
    default=10.0,
    show_default=True,
    help="The most that --audio may add to the page.",
)
@click.option("--allow-commands", is_flag=True, help="Run the shell commands in a wav.scp.")
@json_option
def command(
    out: Path, audio: bool, audio_megabytes: float, allow_commands: bool, as_json: bool
) -> None:
    """Write DIR/report.html from the results that other commands saved with --out DIR.

    The page is one file. It opens with no network, and can be sent to a colleague.
    """
    from phoneval.report import write_report

    source = click.get_current_context().get_parameter_source("audio_megabytes")
    if source is not ParameterSource.DEFAULT and not audio:
        raise InputError("--audio-megabytes needs --audio, which puts recordings into the page")
    path = write_report(
        out, audio=audio, audio_megabytes=audio_megabytes, allow_commands=allow_commands
    )
    size = path.stat().st_size
    if as_json:
        print_json({"report": str(path), "bytes": size})
    else:
        print_line(f"Report: {path} ({size / 1e6:.1f} MB)")
