"""`phoneval analyze masking`."""

from typing import Any

import click

from phoneval.cli.analyze.common import Summary, finish
from phoneval.cli.options.common import json_option, out_option
from phoneval.cli.options.data import data_options
from phoneval.cli.options.execution import execution_options
from phoneval.cli.options.scoring import convention_options
from phoneval.cli.options.system import system_options
from phoneval.cli.output import print_line, print_table
from phoneval.cli.score_view import interval_text


def _parse_rates(_: click.Context, __: click.Parameter, text: str) -> list[float]:
    try:
        rates = [
            round(float(each[:-1]) / 100, 12) if each.endswith("%") else float(each)
            for each in text.replace(",", " ").split()
        ]
    except ValueError:
        raise click.BadParameter(f"expected shares such as 0,0.3,0.7, and got {text!r}") from None
    return rates


@click.command("masking")
@click.argument("systems", metavar="SYSTEM...", nargs=-1, required=True)
@click.argument("data")
@click.option(
    "--rates",
    default="0,0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9",
    callback=_parse_rates,
    metavar="R,R,...",
    help="The shares of the phones to mask.  [default: 0 to 0.9, in tenths]",
)
@click.option(
    "--fill",
    type=click.Choice(["silence", "noise"]),
    default="silence",
    show_default=True,
    help="What takes a phone's place.",
)
@click.option("--seed", default=0, show_default=True, metavar="N", help="Chooses the masks.")
@system_options
@data_options
@convention_options
@execution_options
@out_option
@json_option
def command(
    systems: tuple[str, ...], data: str, data_options: dict[str, Any], as_json: bool, **options: Any
) -> None:
    """Remove phones from the audio, and see whether they are written all the same.

    DATA needs phone times: TIMIT, VoxAngeles, DoReCo, L2-ARCTIC or a folder of TextGrids.
    """
    from phoneval.analyses.masking import analyze_masking

    finish(analyze_masking(systems, data, **options, **data_options), as_json, _view)


def _view(summary: Summary) -> None:
    header = [
        "masked",
        "PFER",
        "PER",
        "insertions",
        "restored",
        "95% interval",
        "chance",
        "audible",
    ]
    for system in summary["systems"]:
        points = [each for each in summary["rates"] if each["system"] == system]
        print_table(header, map(_row, points), title=f"{system}, with {summary['fill']}", labels=0)
        print_line(f"Signature: {points[0]['signature']}")
    print_line("\nAll in percent. Restored: removed phones that were written at their place.")
    print_line("Chance: the same for phones drawn at random. Audible: the same before masking.")


def _row(point: Summary) -> list[object]:
    return [
        f"{100 * point['rate']:g}",
        *map(point.get, ("pfer", "per", "insertion_rate", "restoration_rate")),
        interval_text(point["restoration_interval"]),
        *map(point.get, ("chance_rate", "audible_rate")),
    ]
