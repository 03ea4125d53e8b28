"""Options of `score` and `compare`: how to read the files, resample, and keep the result."""

from typing import Any

import click

from phoneval.cli.options.common import Decorator, bundle, sheet_option, utterance_tier_option
from phoneval.cli.options.scoring import FILE, blank_references_option, provenance_option
from phoneval.formats.registry import FORMATS


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}


def _tier(name: str, help: str, **more: Any) -> Decorator:
    return click.option(name, metavar="NAME|N", help=help, **more)


def _column(name: str, help: str, **more: Any) -> Decorator:
    return click.option(name, metavar="COLUMN", help=help, **more)


_LAYOUT = {
    "format": click.option(
        "--format",
        type=click.Choice(list(FORMATS)),
        metavar="FORMAT",
        help=f"The format, if the file's name does not show it: {', '.join(FORMATS)}.",
    ),
    "sheet": sheet_option,
    "tier": _tier(
        "--tier", "The tier to score, in TextGrid, ELAN or CHAT files. Numbers count from 1."
    ),
    "ref_tier": _tier("--ref-tier", "The reference's tier."),
    "hyp_tier": _tier("--hyp-tier", "The hypothesis's tier.", multiple=True),
    "utterance_tier": utterance_tier_option,
    "ref_column": _column("--ref-column", "A table's references."),
    "hyp_column": _column("--hyp-column", "A table's hypotheses.", multiple=True),
    "id_column": _column("--id-column", "A table's utterance ids."),
    "metadata": click.option(
        "--metadata",
        type=FILE,
        multiple=True,
        help="A table of ids with speaker, language or other columns; or utt2spk, utt2lang.",
    ),
}
layout_options = bundle("file_options", _given, **_LAYOUT)
file_options = bundle(
    "file_options",
    _given,
    **_LAYOUT,
    provenance=provenance_option,
    blank_references=blank_references_option,
    lexicon=click.option(
        "--lexicon", type=FILE, help="The references are words: pronounce them from this file."
    ),
)

bootstrap_options = bundle(
    "bootstrap",
    _given,
    resample_by=_column(
        "--resample-by", "What intervals resample.  [default: speaker, language or utterance]"
    ),
    resamples=click.option(
        "--resamples",
        type=click.IntRange(1, 1_000_000),
        metavar="N",
        help="Bootstrap samples.  [default: 1000]",
    ),
    seed=click.option(
        "--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", help="Their seed.  [default: 0]"
    ),
)
