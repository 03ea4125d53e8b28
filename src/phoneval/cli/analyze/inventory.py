"""`phoneval analyze inventory`."""

from typing import Any

import click

from phoneval.cli.analyze.common import Summary, finish
from phoneval.cli.options.common import json_option, out_option
from phoneval.cli.options.data import data_options
from phoneval.cli.options.execution import execution_options
from phoneval.cli.options.scoring import FILE, convention_options
from phoneval.cli.options.system import system_options
from phoneval.cli.output import print_line, print_table
from phoneval.errors import some

_LANGUAGES_IN_FULL = 3
_LANGUAGES_AT_EACH_END = 5
_HEADER = ["precision", "recall", "F1", "featured precision", "recall", "F1"]


@click.command("inventory")
@click.argument("system")
@click.argument("data")
@click.option(
    "--inventory",
    type=FILE,
    help="Your own list of phones, or a table with the columns language and phones.",
)
@click.option(
    "--threshold",
    default=0.0,
    metavar="PERCENT",
    help="Keep the phones that are at least this much of a language's output.  [default: 0]",
)
@system_options
@data_options
@convention_options
@execution_options
@out_option
@json_option
def command(
    system: str, data: str, data_options: dict[str, Any], as_json: bool, **options: Any
) -> None:
    """Find each language's phones, and those that are missed or spurious.

    They are compared with --inventory, or else with the references. With neither, they are listed.
    """
    from phoneval.analyses.inventory import analyze_inventory

    finish(analyze_inventory(system, data, **options, **data_options), as_json, _view)


def _view(summary: Summary) -> None:
    languages = summary["languages"]
    judged = sorted((each for each in languages if each["exact"]), key=lambda x: -x["exact"]["f1"])
    if judged:
        rows: list[list[object]] = [[each["language"], *_cells(each)] for each in judged]
        if (hidden := len(rows) - 2 * _LANGUAGES_AT_EACH_END) > 1:
            gap: list[object] = [f"({hidden:,} more)", *[""] * len(_HEADER)]
            rows[_LANGUAGES_AT_EACH_END:-_LANGUAGES_AT_EACH_END] = [gap]
        if summary["tuned"]:
            rows.append([f"mean of {len(judged):,}", *_cells(summary)])
            rows.append(["mean, tuned on the others", *_cells(summary["tuned"])])
        print_line()
        print_table([f"threshold {summary['threshold']:g}%", *_HEADER], rows)
    if baselines := summary["baselines"]:
        print_line(
            f"F1 without listening: {baselines['chance']:.2f} with another language's output, "
            f"{baselines['majority']:.2f} with the phones that most of the others have"
        )
    few = len(languages) <= _LANGUAGES_IN_FULL
    for language in [each for each in languages if few or not each["exact"]]:
        _print_phones(language)
    print_line(f"\nSignature: {summary['signature']}")


def _cells(scores: Summary) -> list[float]:
    return [*scores["exact"].values(), *scores["featured"].values()]


def _print_phones(language: Summary) -> None:
    against = f"against its {language['against']}" if language["against"] else "with no reference"
    print_line(f"\n{language['language']}: {language['utterances']:,} clips, {against}")
    names = {"found": "Found", "missed": "Missed", "spurious": "Spurious", "unjudged": "Written"}
    for status, name in names.items():
        count = "reference" if status == "missed" else "predicted"
        phones = [
            each["phone"] + (f" ×{each[count]:,}" if each[count] else "")
            for each in language[status]
        ]
        if phones:
            print_line(f"  {name}: {some(phones, 60)}")
    if (tuned := language["tuned"]) and not language["against"]:
        kept = " ".join(tuned["inventory"])
        print_line(f"  From {tuned['threshold']:g}%, which suits the other languages best: {kept}")
