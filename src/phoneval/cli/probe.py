"""`phoneval probe`: one system on one downstream task."""

from typing import Any

import click

from phoneval.cli.options.common import json_option, out_option
from phoneval.cli.options.data import data_options
from phoneval.cli.options.execution import execution_options
from phoneval.cli.options.probe import KINDS, method_options, task_options
from phoneval.cli.options.system import system_options
from phoneval.cli.output import print_json, print_line, print_table

_METRIC_NAMES = {"macro_f1": "macro F1", "kendall_tau": "Kendall's tau"}


@click.command("probe")
@click.argument("system")
@click.argument("data")
@click.option(
    "--kind",
    required=True,
    type=KINDS,
    help="Train on transcripts, train on hidden states, or ask an audio language model.",
)
@task_options
@method_options
@system_options
@data_options
@execution_options
@out_option
@json_option
def command(
    system: str,
    data: str,
    task_options: dict[str, Any],
    method_options: dict[str, Any],
    data_options: dict[str, Any],
    as_json: bool,
    **options: Any,
) -> None:
    """Measure how well a label can be told from what SYSTEM makes of each clip.

    DATA is a task of the benchmark (L2-so, or L2-so:PATH), or any corpus or manifest with --label.
    Here --limit caps the clips of each split.
    """
    from phoneval.probes.probe import probe

    result = probe(system, data, **options, **task_options, **method_options, **data_options)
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
    print_line("\n" + result["verdicts"][0]["text"])
    notes = [f"Note: {flag}" for flag in result["flags"].values()] + [result["credit"]]
    if any(notes):
        print_line("\n" + "\n".join(notes).rstrip())
