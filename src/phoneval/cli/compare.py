"""`phoneval compare`: paired differences between systems."""

from pathlib import Path
from typing import Any

import click

from phoneval.cli.compare_view import print_comparison
from phoneval.cli.options.common import json_option
from phoneval.cli.options.files import bootstrap_options, file_options
from phoneval.cli.options.keeping import Keeping, keeping_options
from phoneval.cli.options.scoring import convention_options, exit_if_above, fail_above_option
from phoneval.cli.output import print_json
from phoneval.errors import InputError
from phoneval.phones.convention import Convention


@click.command("compare")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@convention_options
@file_options
@bootstrap_options
@fail_above_option("Exit with 1 if a system's PER is more than this many points above the first's.")
@keeping_options("pair of systems and metric")
@json_option
def command(
    files: tuple[Path, ...],
    convention: Convention,
    file_options: dict[str, Any],
    bootstrap: dict[str, Any],
    fail_above: float | None,
    keeping: Keeping,
    as_json: bool,
) -> None:
    """Tell whether systems really differ. FILES are REF HYP_A HYP_B and so on.

    They may instead be one table, with --ref-column and a --hyp-column for each system; PRiSM
    prediction files; or results that run or score saved in OUT/results.
    """
    from phoneval.formats.scoring.files import tallies_of
    from phoneval.scoring.compare import compare_scores
    from phoneval.scoring.score import Score

    keeping.refuse_to_overwrite(*files, *file_options.values())
    tallies = tallies_of(files, convention, **file_options)
    scores = {name: each for name, each in tallies.items() if isinstance(each, Score)}
    if (keeping.out or keeping.report) and not scores:
        raise InputError("these results are saved already. For their page, use phoneval report.")
    comparison = compare_scores(tallies, **bootstrap)
    if as_json:
        print_json(comparison.to_dict())
    else:
        print_comparison(comparison)
    keeping.write_table(comparison.table())
    keeping.save(scores, files, file_options, **bootstrap)

    first = next(iter(tallies))
    for pair in comparison.differences:
        if pair["a"] == first:
            rise = pair["per"] and pair["per"]["difference"]
            exit_if_above(fail_above, rise, f"the PER of {pair['b']} minus that of {first}")
