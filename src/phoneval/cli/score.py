"""`phoneval score`: score transcripts that are in files."""

from pathlib import Path
from typing import Any

import click

from phoneval.cli import pattern_view
from phoneval.cli.options.common import json_option
from phoneval.cli.options.files import bootstrap_options, file_options
from phoneval.cli.options.keeping import Keeping, keeping_options
from phoneval.cli.options.scoring import FILE, convention_options, exit_if_above, fail_above_option
from phoneval.cli.output import print_json
from phoneval.cli.score_view import print_summary
from phoneval.errors import InputError
from phoneval.phones.convention import Convention


@click.command("score")
@click.argument("reference", type=click.Path(path_type=Path))
@click.argument("hypothesis", type=click.Path(path_type=Path), required=False)
@convention_options
@file_options
@click.option("--costs", type=FILE, help="A table of edit costs, for a weighted PER.")
@click.option(
    "--canonical",
    type=click.Path(path_type=Path),
    help="The dictionary's phones, to score mispronunciation detection.",
)
@click.option("--canonical-column", metavar="COLUMN", help="The same, from a table.")
@click.option(
    "--inserted",
    type=click.Choice(["false-reject", "ignore"]),
    help="How detection counts a phone that only the system has.  [default: false-reject]",
)
@click.option("--by", multiple=True, metavar="COLUMN", help="Break the score down by a column.")
@click.option("--errors", is_flag=True, help="Show where the errors are.")
@click.option("--explain", is_flag=True, help="Show how each option would move the score.")
@click.option("--align", is_flag=True, help="Show each utterance, phone by phone.")
@bootstrap_options
@fail_above_option()
@keeping_options("utterance")
@json_option
def command(
    reference: Path,
    hypothesis: Path | None,
    convention: Convention,
    file_options: dict[str, Any],
    by: tuple[str, ...],
    errors: bool,
    explain: bool,
    align: bool,
    bootstrap: dict[str, Any],
    fail_above: float | None,
    keeping: Keeping,
    as_json: bool,
    **more: Any,
) -> None:
    """Score HYPOTHESIS against REFERENCE: two files, or two folders of annotations.

    One file is enough if it is a table (name --ref-column and --hyp-column), an annotation with
    two tiers (--ref-tier and --hyp-tier), or a PRiSM prediction file.
    """
    from phoneval.formats.scoring.files import score_each

    files = [reference] if hypothesis is None else [reference, hypothesis]
    options = file_options | more
    keeping.refuse_to_overwrite(*files, *options.values())
    if any(len(options.get(name, ())) > 1 for name in ("hyp_column", "hyp_tier")):
        raise InputError("for several hypotheses, use phoneval compare")
    scores = score_each(files, convention, **options)
    (result,) = scores.values()

    summary = result.to_dict(by=by, **bootstrap)
    if errors:
        summary["pattern"] = result.pattern()
    if explain:
        summary["explain"] = result.explain()
    if as_json:
        print_json((summary | {"per_utterance": list(result.rows())}) if align else summary)
    else:
        for row in result.rows() if align else ():
            pattern_view.print_alignment(row)
        print_summary(summary)
        if errors:
            pattern_view.print_pattern(summary)
        if explain:
            pattern_view.print_explanation(summary["explain"])
    keeping.write_table(result.table())
    keeping.save(scores, files, file_options, by=by, **bootstrap)
    exit_if_above(fail_above, result.per)
