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
        "--convention",
        CONVENTIONS,
        "The rules that split text into phones.",
        default="ipa",
        show_default=True,
    ),
    stress=_choice(
        "--stress", OPTIONS["stress"], "score: a vowel with the wrong stress is an error."
    ),
    tone=_choice("--tone", OPTIONS["tone"], "score: a vowel with the wrong tone is an error."),
    silence=_choice(
        "--silence",
        OPTIONS["silence"],
        "Leave silence out, count adjacent silences as one, or count each.",
    ),
    units=_choice(
        "--units",
        OPTIONS["units"],
        "written: count each space-separated or tied unit as one phone.",
    ),
    detail=_choice("--detail", OPTIONS["detail"], "broad: ignore length and diacritics."),
    ref_alphabet=_choice("--ref-alphabet", ALPHABETS, "The alphabet of the references."),
    hyp_alphabet=_choice("--hyp-alphabet", ALPHABETS, "The alphabet of the hypotheses."),
    mapping=click.option(
        "--mapping", type=FILE, help="A table of symbols to replace, on both sides, before scoring."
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
