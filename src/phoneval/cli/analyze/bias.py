"""`phoneval analyze bias`."""

from pathlib import Path
from typing import Any

import click

from phoneval.cli.analyze.common import Summary, finish, label_cell
from phoneval.cli.analyze.probing import is_system_and_data, saved_sources
from phoneval.cli.options.common import json_option, out_option
from phoneval.cli.options.data import data_options
from phoneval.cli.options.execution import execution_options
from phoneval.cli.options.probe import KINDS, method_options, task_options
from phoneval.cli.options.system import system_options
from phoneval.cli.output import cell_text, print_line, print_table
from phoneval.cli.score_view import interval_text

_ROWS = 6
_VERDICTS = {True: "collapsed", False: "not collapsed", None: "collapse cannot be judged"}


@click.command("bias")
@click.argument("arguments", metavar="[SYSTEM DATA | RESULT...]", nargs=-1)
@click.option(
    "--kind", type=KINDS, help="The way of probing.  [default: the first that SYSTEM allows]"
)
@click.option(
    "--radius",
    type=click.FloatRange(min=0, min_open=True),
    default=50.0,
    show_default=True,
    metavar="KM",
    help="How far a cluster of places reaches.",
)
@task_options
@method_options
@system_options
@data_options
@execution_options
@out_option
@json_option
def command(
    arguments: tuple[str, ...],
    kind: str | None,
    radius: float,
    task_options: dict[str, Any],
    method_options: dict[str, Any],
    data_options: dict[str, Any],
    as_json: bool,
    **options: Any,
) -> None:
    """Show which answers a prompted model or a probe favours, and compare runs.

    Give SYSTEM DATA as for `phoneval probe`, or saved RESULTs of it: JSON files or --out folders.
    Runs on the same clips are compared. Without --kind, a system that answers prompts is asked.
    """
    from phoneval.analyses.bias import analyze_bias
    from phoneval.probes.probe import probe

    sources: list[Any]
    out: Path | None = None
    if is_system_and_data(arguments):
        kind = kind or _usual_kind(arguments[0], options["settings"])
        chosen = {"kind": kind, **task_options, **method_options}
        sources = [probe(arguments[0], arguments[1], **chosen, **options, **data_options)]
    else:
        sources, out = saved_sources(arguments, options["out"], "seeds")
    finish(analyze_bias(*sources, radius_km=radius, out=out), as_json, _view)


def _usual_kind(system: str, settings: dict[str, Any]) -> str:
    from phoneval.running.streams import printing_to_stderr
    from phoneval.systems import find_system

    with printing_to_stderr():
        gives = find_system(system, settings).gives
    return (
        "prompt" if "answers" in gives else "transcript" if "phones" in gives else "representation"
    )


def _view(summary: Summary) -> None:
    for run in summary["runs"]:
        if summary["runs"][1:]:
            print_line(f"\n{run['title']}")
        _print_run(run)
    for each in summary["comparisons"]:
        print_line(f"\nFirst: {each['first']}\nSecond: {each['second']}")
        print_line(
            f"Of {each['clips']:,} clips, {each['same_answer']:.1f}% have the same answer. Only "
            f"the first is right in {each['only_first_right']:,}, only the second in "
            f"{each['only_second_right']:,}."
        )
        print_line(
            f"Accuracy changes by {each['accuracy_change']:+.2f} points (95% interval "
            f"{interval_text(each['interval'], '+')}, by {each['unit']})."
        )
        for change in each["changes"][: _ROWS // 2]:
            before, after = (label_cell(change[side]) for side in ("from", "to"))
            print_line(f"  {before} became {after} ×{change['clips']:,}")


def _print_run(run: Summary) -> None:
    print_line(
        f"Entropy {cell_text(run['entropy'])} bits, against {run['true_entropy']:.2f} for the true "
        f"labels: {_VERDICTS[run['collapsed']]}"
    )
    print_line(f"Invalid answers: {run['invalid_rate']:.2f}% of {run['clips']:,} clips")
    if most := run["most_overpredicted"]:
        print_line(f"Most overpredicted: {label_cell(most['label'])}")
    if clusters := run["clusters"]:
        print_line(
            f"In the {clusters['largest']} largest clusters of {clusters['radius_km']:g} km: "
            f"{cell_text(clusters['predicted_share'])}% of answers, "
            f"{clusters['true_share']:.2f}% of true places"
        )
    commonest = sorted(run["shares"], key=lambda each: -(each["predicted_share"] or 0))[:_ROWS]
    rows = [[label_cell(x["label"]), x["predicted_share"], x["true_share"]] for x in commonest]
    print_table(["answer", "predicted (%)", "true (%)"], rows)
    if phrases := run["phrases"][:_ROWS]:
        rows = [[each["phrase"], each["wrong_share"], each["right_share"]] for each in phrases]
        print_table(["in the reasoning", "wrong answers (%)", "right answers (%)"], rows)
