"""`phoneval compare`: paired differences between systems."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phoneval.cli.help import subcommand
from phoneval.cli.options.common import json_option
from phoneval.cli.options.scoring import (
    bootstrap_options,
    by_option,
    check_outputs,
    controls_option,
    convention_options,
    exit_if_above,
    fail_above_option,
    file_options,
    name_the_report,
    output_options,
)
from phoneval.cli.output import print_json
from phoneval.cli.score_view import print_comparison
from phoneval.errors import counted, first_few, warn
from phoneval.outputs import OutputOptions
from phoneval.phones.convention import Convention
from phoneval.tables.escaping import visible

if TYPE_CHECKING:
    from phoneval.scoring.compare import Comparison


@subcommand(
    "compare",
    "phoneval compare ref.txt old.txt new.txt --name old --name new --latex table.tex",
    "phoneval compare ref.csv old.txt new.txt --by accent --fail-if-worse",
)
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--name", "names", multiple=True, help="A system's name. Give one for each system, in order."
)
@by_option
@controls_option
@click.option(
    "--fail-if-worse",
    is_flag=True,
    help="Exit with 1 if a system's PER is significantly above the first's, overall or in a group.",
)
@fail_above_option("Exit with 1 if a system's PER is more than this many points above the first's.")
@convention_options
@file_options
@bootstrap_options
@output_options("pair of systems and metric", comparison=True)
@json_option
def command(
    files: tuple[Path, ...],
    convention: Convention,
    file_options: dict[str, Any],
    bootstrap: dict[str, Any],
    fail_if_worse: bool,
    fail_above: float | None,
    outputs: OutputOptions,
    as_json: bool,
    **options: Any,
) -> None:
    """Test whether systems differ, and show where.

    FILES are REF HYP_A HYP_B and so on. They can also be one table, with --ref-column and a
    --hyp-column for each system; two tables that each hold references and hypotheses; PRiSM
    prediction files; or results that run or score saved in OUT/results.
    """
    from phoneval.formats.scoring.files import FileOptions, compare_files

    check_outputs(outputs, [*files, *FileOptions(**file_options).files])
    comparison = compare_files(files, convention, **options, **bootstrap, **file_options)
    outputs.save_comparison(comparison)
    if as_json:
        print_json(comparison.to_dict())
    else:
        print_comparison(comparison)
    name_the_report(outputs)

    if fail_if_worse:
        _report_regressions(comparison)
    first, *others = comparison.systems
    for name, pair in zip(others, comparison.differences, strict=False):
        rise = pair["per"]["difference"] if pair["per"] else None
        exit_if_above(fail_above, rise, f"the PER of {name} minus that of {first}")
    if fail_if_worse and (comparison.worse or not _is_tested(comparison)):
        click.get_current_context().exit(1)


def _is_tested(comparison: Comparison) -> bool:
    return all(pair["per"] and pair["per"]["interval"] for pair in comparison.differences)


def _report_regressions(comparison: Comparison) -> None:
    """Also say what could not be tested, since a gate that passes is taken as proof."""
    pair = comparison.differences[0]
    if comparison.caution and _is_tested(comparison) and not comparison.worse:
        warn(
            f"with so few {comparison.unit}s, --fail-if-worse can miss a large rise. Add "
            "--fail-above POINTS as a fixed limit."
        )
    for column, gaps in pair["by"].items():
        if small := [name for name, gap in gaps.items() if "reason" in gap]:
            warn(
                f"--fail-if-worse cannot test {counted(len(small), 'group')} of {column} with "
                f"too few {gaps[small[0]]['unit']}s: {first_few(small)}"
            )
    failures = [] if _is_tested(comparison) else ["there is too little data to test a difference"]
    for each in comparison.worse:
        where = f"for {each['column']} {each['group']}" if each["column"] else "overall"
        p = "p < 0.001" if (each["p"] or 0) < 0.001 else f"p = {each['p']:.2g}"
        rise = f"PER {each['difference']:+.2f}, {p}"
        failures.append(f"{each['system']} is worse than {pair['a']} {where}: {rise}")
    for failure in failures:
        click.echo(visible(f"failed: {failure}"), err=True)
