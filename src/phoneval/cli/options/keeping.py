"""Where `score` and `compare` keep what they found: a spreadsheet, a result, a report."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from phoneval.cli.options.common import Decorator, bundle
from phoneval.cli.options.scoring import FILE
from phoneval.errors import InputError

if TYPE_CHECKING:
    from phoneval.scoring.score import Score

_REPORT = "report.html"
_UNNAMED = ".html"
"""The value of `--report` when no name follows it."""


@dataclass(frozen=True)
class Keeping:
    csv: Path | None
    out: Path | None
    report: Path | None

    def refuse_to_overwrite(self, *inputs: object) -> None:
        """`inputs` are the values of the command's arguments, of which some are files."""
        if not (self.csv or self.report):
            return
        from phoneval.formats.writing import check_outputs

        # The convention holds the mapping's content, and no longer its path.
        given = *inputs, click.get_current_context().params.get("mapping")
        values = chain.from_iterable(each if isinstance(each, tuple) else [each] for each in given)
        read = [each for each in values if isinstance(each, Path)]
        if self.csv:
            check_outputs([self.csv], read, named=True)
        if self.report:
            page, named = self._page()
            # `--report REF HYP` takes REF for the report's name.
            if page.suffix.lower() not in (".html", ".htm"):
                raise InputError(f"the report's name must end in .html, and {page} does not")
            if self.csv and self.csv.resolve() == page.resolve():
                raise InputError(f"--csv and --report both name {page}. Give two names.")
            check_outputs([page], read, named=named)

    def _page(self) -> tuple[Path, bool]:
        """Where the report goes, and whether the user named that file."""
        if self.report in (None, Path(_UNNAMED)) or (self.out and self.report == Path(_REPORT)):
            return Path(self.out or "", _REPORT), False
        return Path(self.report or ""), True

    def write_table(self, rows: Iterable[Mapping[str, Any]]) -> None:
        from phoneval.formats.tables import write_csv

        if self.csv:
            rows = iter(rows)
            first = next(rows)
            cells = (list(row.values()) for row in chain([first], rows))
            write_csv(self.csv, list(first), cells, named=True)

    def save(
        self, scores: Mapping[str, Score], files: Sequence[Path], source: Any, **view: Any
    ) -> None:
        """`source` tells these scores from others of the same files; `view` is for `to_dict`."""
        from phoneval.formats.scoring.saving import save_file_scores

        if not (self.out or self.report):
            return
        with TemporaryDirectory() as scratch:
            out = self.out or Path(scratch)
            save_file_scores(out, scores, files, source, view)
            if self.report:
                from phoneval.report import write_report

                page, _ = self._page()
                write_report(out, to=page)
                click.echo(f"Report: {page}", err=True)


def keeping_options(rows: str) -> Decorator:
    return bundle(
        "keeping",
        Keeping,
        csv=click.option("--csv", type=FILE, help=f"Write a row for each {rows}."),
        out=click.option(
            "--out",
            type=click.Path(file_okay=False, path_type=Path),
            help="Save the result here, for `phoneval report`.",
        ),
        report=click.option(
            "--report",
            type=FILE,
            is_flag=False,
            flag_value=_UNNAMED,
            metavar="[FILE.html]",
            help=f"Write a page to read and share.  [default: {_REPORT}, inside any --out]",
        ),
    )
