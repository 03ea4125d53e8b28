"""`phoneval probe`: one system on one downstream task."""

import re
from pathlib import Path
from typing import Any

import click

from phoneval.cli.options.common import json_option, out_option
from phoneval.cli.options.data import data_options
from phoneval.cli.options.execution import execution_options
from phoneval.cli.options.system import system_options
from phoneval.cli.output import print_json, print_line, print_table

_METRIC_NAMES = {"macro_f1": "macro F1", "kendall_tau": "Kendall's tau"}


@click.command("probe")
@click.argument("system")
@click.argument("data")
@click.option(
    "--kind",
    required=True,
    type=click.Choice(["transcript", "representation", "prompt"]),
    help="Train on transcripts, train on hidden states, or ask an audio language model.",
)
@click.option(
    "--label",
    multiple=True,
    metavar="COLUMN",
    help="What to predict, for a task of your own. For a place: LATITUDE,LONGITUDE.",
)
@click.option(
    "--target",
    type=click.Choice(["classes", "scale", "place"]),
    help="What the labels are. Whole numbers are taken as classes unless you say scale.",
)
@click.option("--seeds", default=5, show_default=True, metavar="N", help="How many to train.")
@click.option("--layer", default="last", show_default=True, help="last, mix (learned) or a number.")
@click.option(
    "--train",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change learning_rate, batch_size, min_epochs, max_epochs or patience.",
)
@click.option("--few-shot", is_flag=True, help="Show the model one training clip for each label.")
@click.option("--instruction", metavar="TEXT", help="Describe the task to a prompted model.")
@system_options
@data_options
@execution_options
@out_option
@json_option
def command(
    system: str,
    data: str,
    label: tuple[str, ...],
    layer: str,
    train: tuple[str, ...],
    data_options: dict[str, Any],
    out: Path,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure how well a label can be told from what SYSTEM makes of each clip.

    DATA is a task of the benchmark (L2-so, or L2-so:PATH), or any corpus or manifest with --label.
    Here --limit caps the clips of each split.
    """
    from phoneval.probes.probe import probe

    result = probe(
        system,
        data,
        label=label or None,
        layer=int(layer) if re.fullmatch(r"-?[0-9]{1,4}", layer) else layer,
        training={key.strip(): value for key, _, value in (each.partition("=") for each in train)},
        out=out,
        **options,
        **data_options,
    )
    if as_json:
        print_json(result.to_dict())
    else:
        _print_result(result.to_dict())
    if result.failed:
        click.get_current_context().exit(1)


def _print_result(result: dict[str, Any]) -> None:
    metric, interval = result["metric"], result["interval"]
    low, high = interval[metric]
    spread = "" if result["sd"] is None else f" ± {result['sd']:.2f} ({len(result['seeds'])} seeds)"
    print_line(result["title"])
    print_line(f"{_METRIC_NAMES.get(metric, metric)} {result['mean']:.2f}{spread}")
    print_line(f"95% interval {low:.2f} to {high:.2f}, resampling by {interval['unit']}")
    if result["probe"] == "prompt" or result["invalid_rate"]:
        print_line(f"Invalid answers: {result['invalid_rate']:.2f}%")
    print_line("Clips: " + ", ".join(f"{n:,} {name}" for name, n in result["clips"].items()))
    print_line()
    measures = result["measures"]
    print_table(
        ["", *(_METRIC_NAMES.get(name, name) for name in measures["probe"])],
        ([name, *values.values()] for name, values in measures.items()),
    )
    notes = [f"Note: {flag}" for flag in result["flags"].values()] + [result["credit"]]
    if any(notes):
        print_line("\n" + "\n".join(notes).rstrip())
