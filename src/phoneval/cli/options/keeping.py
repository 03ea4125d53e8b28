"""Where `score` and `compare` keep what they found: a spreadsheet, a result, a report."""

from __future__ import annotations

import shutil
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


@dataclass(frozen=True)
class Keeping:
    csv: Path | None
    out: Path | None
    report: Path | None

    def refuse_to_overwrite(self, *inputs: object) -> None:
        """`inputs` are the values of the command's arguments, of which some are files."""
        # `--report REF HYP` takes REF for the report's name.
        if self.report and self.report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"the report's name must end in .html, and {self.report} does not")
        if self.csv and self.csv.exists():
            # The convention holds the mapping's content, and no longer its path.
            given = *inputs, click.get_current_context().params.get("mapping")
            named = chain.from_iterable(
                each if isinstance(each, tuple) else [each] for each in given
            )
            if any(isinstance(each, Path) and each.samefile(self.csv) for each in named):
                raise InputError(f"--csv {self.csv} would write over an input. Give another name.")

    def write_table(self, rows: Iterable[Mapping[str, Any]]) -> None:
        from phoneval.formats.tables import write_csv

        if self.csv:
            rows = iter(rows)
            first = next(rows)
            write_csv(self.csv, list(first), (list(row.values()) for row in chain([first], rows)))

    def save(
        self, scores: Mapping[str, Score], files: Sequence[Path], source: Any, **view: Any
    ) -> None:
        """`source` tells these scores from others of the same files; `view` is for `to_dict`."""
        from phoneval.evaluation.saving import save_file_scores

        if not (self.out or self.report):
            return
        with TemporaryDirectory() as scratch:
            out = self.out or Path(scratch)
            save_file_scores(out, scores, files, source, view)
            if self.report:
                from phoneval.report import write_report

                page = write_report(out)
                if not (self.out and self.report == Path(_REPORT)):
                    self.report.parent.mkdir(parents=True, exist_ok=True)
                    page = Path(shutil.move(page, self.report))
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
            flag_value=_REPORT,
            metavar="[FILE.html]",
            help=f"Write a page to read and share.  [default: {_REPORT}, inside any --out]",
        ),
    )
