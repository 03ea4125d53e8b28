"""`phoneval analyze overcorrection`."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from phoneval.cli.analyze.common import (
    SYSTEM_OPTIONS,
    Summary,
    finish,
    given_options,
    refuse_options,
)
from phoneval.cli.options.common import json_option, out_option
from phoneval.cli.options.data import data_options
from phoneval.cli.options.execution import execution_options
from phoneval.cli.options.files import layout_options
from phoneval.cli.options.scoring import blank_references_option, convention_options
from phoneval.cli.options.system import system_options
from phoneval.cli.output import print_line, print_table
from phoneval.cli.score_view import interval_text
from phoneval.errors import InputError
from phoneval.phones.convention import Convention

_PHONES_SHOWN = 5
_GROUPS_SHOWN = 12


@click.command("overcorrection")
@click.argument("arguments", metavar="SYSTEM... DATA", nargs=-1, required=True)
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Group speakers by a column.  [default: l1, language, dialect, gender, sex and age]",
)
@click.option(
    "--wrong-below", default=0.5, show_default=True, help="A phone scored lower was said wrong."
)
@click.option(
    "--right-from", default=1.5, show_default=True, help="One scored this or more was said right."
)
@click.option(
    "--canonical", type=click.Path(path_type=Path), help="A file of the dictionary's phones."
)
@click.option("--canonical-column", metavar="COLUMN", help="The same, from a table.")
@layout_options
@system_options
@data_options
@convention_options
@blank_references_option
@execution_options
@out_option
@json_option
def command(
    arguments: tuple[str, ...],
    canonical: Path | None,
    canonical_column: str | None,
    file_options: dict[str, Any],
    data_options: dict[str, Any],
    convention: Convention,
    as_json: bool,
    **options: Any,
) -> None:
    """See whether the dictionary's phone is written where speakers said another.

    DATA is L2-ARCTIC, speechocean762, or a manifest with `canonical` and either `reference` (the
    phones heard) or `phone_scores`. A corpus in ARPAbet is read with --convention arpabet, unless
    you give a convention or one of its options.

    For transcripts that you have already, give files: HEARD PREDICTED... --canonical FILE.
    """
    from phoneval.analyses import overcorrection

    if canonical or canonical_column:
        refuse_options([*SYSTEM_OPTIONS, "wrong_below", "right_from"], "these are transcript files")
        result = overcorrection.analyze_overcorrection_files(
            *arguments,
            canonical=canonical,
            canonical_column=canonical_column,
            convention=convention,
            by=options["by"],
            out=options["out"],
            blank_references=options["blank_references"],
            **file_options,
        )
    else:
        *systems, data = arguments
        if not systems or any(Path(each).is_file() for each in systems):
            raise InputError("give SYSTEM DATA, or the files HEARD PREDICTED --canonical FILE")
        refuse_options(file_options, "without --canonical this is a system and a corpus")
        del options["blank_references"]  # A clip with nothing heard is always left out.
        chosen = given_options(["convention", *(each.name for each in fields(Convention))])
        result = overcorrection.analyze_overcorrection(
            systems, data, convention=convention if chosen else None, **options, **data_options
        )
    finish(result, as_json, _view)


def _view(summary: Summary) -> None:
    systems = summary["systems"]
    first, by_ear = systems[0], summary["evidence"] == "heard"
    print_line(
        f"{first['departures']:,} phones {'depart from' if by_ear else 'are marked wrong against'} "
        f"the dictionary and {first['as_dictionary']:,} follow it, in {summary['utterances']:,} "
        f"utterances. Intervals resample by {first['interval']['unit']}."
    )
    print_line()
    measures = ["accuracy", "contrast", *["as_heard"] * by_ear]
    header = ["overcorrection", "95% interval", *(name.replace("_", " ") for name in measures)]

    def cells(rates: Summary) -> list[object]:
        interval = interval_text(rates["interval"]["overcorrection"])
        return [rates["overcorrection"], interval, *map(rates.get, measures)]

    print_table(["system", *header, "PER"], ([s["system"], *cells(s), s["per"]] for s in systems))
    for system in systems:
        parts = [(each["kind"], each) for each in system["by_kind"]]
        parts += [(f"phone {each['phone']}", each) for each in system["by_phone"][:_PHONES_SHOWN]]
        groups = system["by_group"][:_GROUPS_SHOWN]
        parts += [(f"{each['column']} {each['group']}", each) for each in groups]
        rows = ([name, each["departures"], *cells(each)] for name, each in parts)
        print_table(["", "departures", *header], rows, title=system["system"])
        print_line(f"Signature: {system['signature']}")
    print_line("\nAll in percent. Accuracy: the dictionary's phone written where it was said.")
    print_line("Contrast: accuracy less overcorrection, which is 0 without listening.")
