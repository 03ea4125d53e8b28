"""Options that say what `score`, `compare` and `run` show, and where they save it."""

from collections.abc import Iterable
from pathlib import Path

import click

from phoneval.cli.options.common import Decorator, bundle
from phoneval.cli.options.scoring import FILE
from phoneval.outputs import OutputOptions

_UNNAMED = ".html"
"""The value of `--report` when no name follows it."""

by_option = click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Show each group of this column. age:4 cuts a number into four bands, and age,sex "
    "crosses two columns.",
)
errors_option = click.option("--errors", is_flag=True, help="Show where the errors are.")
explain_option = click.option(
    "--explain", is_flag=True, help="Show how each option would change the score."
)
controls_option = click.option(
    "--controls", is_flag=True, help="Show the score that needs no listening, and test against it."
)
align_option = click.option("--align", is_flag=True, help="Show each utterance, phone by phone.")


def _outputs(*, report: Path | None, **files: Path | None) -> OutputOptions:
    return OutputOptions(report=True if report == Path(_UNNAMED) else report, **files)


def output_options(rows: str, *, comparison: bool = False) -> Decorator:
    """`rows` says what each row of the CSV file is."""
    views = {
        "latex": click.option("--latex", type=FILE, help="Write the tables as LaTeX."),
        "markdown": click.option("--markdown", type=FILE, help="Write the tables as Markdown."),
        "figure": click.option("--figure", type=FILE, help="Write a figure, as .svg or .png."),
    }
    return bundle(
        "outputs",
        _outputs,
        csv=click.option("--csv", type=FILE, help=f"Write a row for each {rows}."),
        **(views if comparison else {}),
        out=click.option(
            "--out",
            type=click.Path(file_okay=False, path_type=Path),
            help="Save the result in this folder, for `phoneval report` and `phoneval compare`.",
        ),
        report=click.option(
            "--report",
            type=FILE,
            is_flag=False,
            flag_value=_UNNAMED,
            metavar="[FILE.html]",
            help="Write a page to read and share.  [default: report.html, inside any --out]",
        ),
    )


def check_outputs(outputs: OutputOptions, inputs: Iterable[Path]) -> None:
    # The convention holds the mapping's content, and no longer its path.
    mapping = click.get_current_context().params.get("mapping")
    outputs.check([*inputs, *filter(None, [mapping])])


def name_the_report(outputs: OutputOptions) -> None:
    if outputs.page:
        click.echo(f"Report: {outputs.page}", err=True)
