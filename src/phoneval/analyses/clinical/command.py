"""`phoneval analyze clinical`."""

from pathlib import Path
from typing import Any

import click

from phoneval.cli.analyze import finish
from phoneval.cli.help import subcommand
from phoneval.cli.options.common import json_option, out_option
from phoneval.cli.options.scoring import FILE, convention_options, file_options


@subcommand(
    "clinical", "phoneval analyze clinical words.xlsx --ref-column target --hyp-column actual"
)
@click.argument("targets", type=click.Path(path_type=Path))
@click.argument("productions", type=click.Path(path_type=Path), required=False)
@click.option(
    "--rules",
    type=FILE,
    help="A table of more processes, with the columns process, target, production and position.",
)
@click.option(
    "--compounds",
    metavar="PHONES",
    help="The affricates and diphthongs that count as one phone even without a tie bar, such as "
    '"tʃ ts aɪ".  [default: tʃ, dʒ and similar, and English diphthongs]',
)
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN[,COLUMN]",
    help="Count each group separately.  [default: speaker, and speaker,session]",
)
@file_options
@convention_options
@out_option
@json_option
def command(file_options: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Count correct consonants, vowels, words and processes.

    TARGETS and PRODUCTIONS are files as for `phoneval score`: two files or folders, one table with
    --ref-column and --hyp-column, or one annotation or CHAT file with --ref-tier and --hyp-tier.

    The result is a count, not a diagnosis.
    """
    from phoneval.analyses.clinical.measure import analyze_clinical

    finish(analyze_clinical(**options, **file_options), as_json)
