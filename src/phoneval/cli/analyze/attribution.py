"""`phoneval analyze attribution`."""

from pathlib import Path
from typing import Any

import click

from phoneval.cli.analyze.common import Summary, finish, label_cell
from phoneval.cli.analyze.probing import is_system_and_data, saved_sources
from phoneval.cli.options.common import json_option, out_option
from phoneval.cli.options.data import data_options
from phoneval.cli.options.execution import execution_options
from phoneval.cli.options.probe import task_options
from phoneval.cli.options.system import system_options
from phoneval.cli.output import print_line, print_table
from phoneval.errors import InputError

_ROWS = 8


@click.command("attribution")
@click.argument("arguments", metavar="[SYSTEM DATA | RESULT]", nargs=-1)
@click.option(
    "--seeds", default=1, show_default=True, metavar="N", help="How many probes to average."
)
@click.option(
    "--clips", type=click.IntRange(min=1), metavar="N", help="Explain only N of the test clips."
)
@task_options
@system_options
@data_options
@execution_options
@out_option
@json_option
def command(
    arguments: tuple[str, ...],
    seeds: int,
    clips: int | None,
    task_options: dict[str, Any],
    data_options: dict[str, Any],
    as_json: bool,
    **options: Any,
) -> None:
    """Show which phones a transcript probe's answers rest on.

    Give SYSTEM DATA as for `phoneval probe`, or a saved RESULT of it: the JSON file, or an --out
    folder that holds one transcript probe.
    """
    from phoneval.analyses.attribution import analyze_attribution
    from phoneval.probes.probe import probe

    source: Any
    out: Path | None = None
    if is_system_and_data(arguments):
        chosen = {"kind": "transcript", "seeds": seeds, **task_options}
        source = probe(arguments[0], arguments[1], **chosen, **options, **data_options)
    else:
        (source, *others), out = saved_sources(arguments, options["out"])
        if others:
            raise InputError("give SYSTEM DATA, or one saved result")
    finish(analyze_attribution(source, seeds=seeds, clips=clips, out=out), as_json, _view)


def _view(summary: Summary) -> None:
    check = summary["completeness"]
    print_line(
        f"{summary['clips']:,} clips. Attributions sum to the change in loss within "
        f"{check['largest_error']:.2f}%, with at most {check['most_steps']:,} steps."
    )
    pairs, triples = ([x for x in summary["sequences"] if len(x["phones"]) == n] for n in (2, 3))
    for title, cues in (("Phones", summary["phones"]), ("Sequences", pairs[:4] + triples[:4])):
        rows = [[" ".join(x["phones"]), x["clips"], x["mean_weight"], x["share"]] for x in cues]
        print_table(["", "clips", "mean weight", "share (%)"], rows[:_ROWS], title=title)
    if summary["places"]:
        keys = ("clips", "mean_km", "median_km", "hit@1")
        rows = [[label_cell(x["place"]), *map(x.get, keys)] for x in summary["places"][:_ROWS]]
        header = ["place", "clips", "mean km", "median km", "hit@1"]
        print_table(header, rows, title="Largest errors")
    else:
        rows = [
            [x["label"], ", ".join(f"{c['phones'][0]} {c['mean_weight']:.2f}" for c in x["phones"])]
            for x in summary["by_label"]
        ]
        print_table(["label", "phones that point to it"], rows, title="By label", labels=2)
    for flag in summary["flags"].values():
        print_line(f"Note: {flag}")
