"""A comparison in the terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from phoneval.cli.output import print_line, print_table
from phoneval.cli.score_view import interval_text

if TYPE_CHECKING:
    from phoneval.scoring.compare import Comparison

_FEWEST_UNITS = 10


def print_comparison(comparison: Comparison) -> None:
    systems = comparison.systems
    has_pfer = any(each["pfer"] is not None for each in systems.values())
    metrics = ["per", "pfer"] if has_pfer else ["per"]
    header = ["system"]
    rows: list[list[object]] = [[name] for name in systems]
    for metric in metrics:
        header += [metric.upper(), "95% interval"]
        for row, each in zip(rows, systems.values(), strict=True):
            row += [each[metric], interval_text(each["interval"][metric])]
    print_table(header, rows)
    print_line()
    print_table(
        ["pair", "metric", "difference", "95% interval", "p", "significant"],
        (
            [
                f"{pair['b']} − {pair['a']}",
                metric.upper(),
                f"{test['difference']:+.2f}",
                interval_text(test["interval"], "+"),
                "-" if test["p"] is None else f"{test['p']:.3f}",
                "yes" if test["significant"] else "no",
            ]
            for pair in comparison.differences
            for metric in metrics
            if (test := pair[metric])
        ),
        labels=2,
    )
    print_line()
    print_line(f"Lower is better. Paired bootstrap, resampling by {comparison.unit}.")
    if 1 < (units := next(iter(systems.values()))["interval"]["units"]) < _FEWEST_UNITS:
        print_line(f"With only {units} to resample, the intervals are too narrow and p too small.")
    print_line(f"Reference: {comparison.provenance['description']}")
    print_line(f"Signature: {comparison.signature}")
