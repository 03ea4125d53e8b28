"""Options of the commands that score transcripts."""

import math
from pathlib import Path
from typing import Any

import click

from phoneval.cli.options.common import Decorator, bundle
from phoneval.phones.convention import ALPHABETS, CONVENTIONS, OPTIONS, Convention

FILE = click.Path(dir_okay=False, path_type=Path)


def _convention(convention: str, mapping: Path | None, **options: Any) -> Convention:
    from phoneval.formats.mappings import read_mapping

    return Convention(convention, mapping=read_mapping(mapping) if mapping else None, **options)


def _choice(name: str, choices: Any, help: str, **more: Any) -> Decorator:
    return click.option(name, type=click.Choice(choices, case_sensitive=False), help=help, **more)


convention_options = bundle(
    "convention",
    _convention,
    convention=_choice(
        "--convention", CONVENTIONS, "How text becomes phones.", default="ipa", show_default=True
    ),
    stress=_choice("--stress", OPTIONS["stress"], "Whether a vowel's stress must match."),
    tone=_choice("--tone", OPTIONS["tone"], "Whether a vowel's tone must match."),
    silence=_choice("--silence", OPTIONS["silence"], "Drop silence, count a run as one, or all."),
    units=_choice("--units", OPTIONS["units"], "written keeps your tied or spaced units whole."),
    ref_alphabet=_choice("--ref-alphabet", ALPHABETS, "What the references are written in."),
    hyp_alphabet=_choice("--hyp-alphabet", ALPHABETS, "What the hypotheses are written in."),
    mapping=click.option(
        "--mapping", type=FILE, help="Symbols and their replacements, applied first to both sides."
    ),
)

provenance_option = click.option(
    "--provenance",
    metavar="KIND[:SOURCE]",
    help="Who wrote the references: human, forced-alignment or dictionary.",
)


blank_references_option = click.option(
    "--blank-references",
    type=click.Choice(["score", "skip"]),
    help="score: an empty reference means that nothing was said. skip: it means that the clip "
    "is not transcribed yet, so leave it out.  [default: score, with a warning]",
)


def _refuse_nan(context: click.Context, option: click.Parameter, limit: float | None) -> Any:
    if limit is not None and math.isnan(limit):
        raise click.BadParameter("give a number")
    return limit


def fail_above_option(help: str = "Exit with 1 if PER, in percent, is higher.") -> Decorator:
    return click.option("--fail-above", type=float, metavar="PER", callback=_refuse_nan, help=help)


def exit_if_above(limit: float | None, per: float | None, what: str = "PER") -> None:
    """For `--fail-above`. A rate that is undefined must not pass a build."""
    if limit is not None and (per is None or round(per, 9) > limit):
        found = "undefined" if per is None else f"{per:.4f}"
        click.echo(f"failed: {what} is {found}, and --fail-above is {limit:g}", err=True)
        click.get_current_context().exit(1)
