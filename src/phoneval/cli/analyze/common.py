"""What the analyses' commands share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from phoneval.cli.output import print_json, print_line
from phoneval.errors import InputError, some

if TYPE_CHECKING:
    from phoneval.analyses.result import AnalysisResult

Summary = dict[str, Any]
SYSTEM_OPTIONS = (
    *("assignments", "trust_remote_code", "split", "limit", "allow_commands", "columns"),
    *("workers", "device", "shard", "scheduler", "time_limit"),
)
"""Those that mean nothing unless a system hears a corpus."""


def finish(result: AnalysisResult, as_json: bool, view: Callable[[Summary], None]) -> None:
    """Print the result, and exit with 1 if the system failed on any clip."""
    summary = result.to_dict()
    failed = summary.get("failed")
    if as_json:
        print_json(summary)
    else:
        subset = (
            f" (a subset: --limit {summary['data']['limit']:,})" if summary.get("subset") else ""
        )
        print_line(summary["title"] + subset)
        view(summary)
        print_line()
        if failed:
            print_line(f"Failed, and tried again by the next run ({len(failed):,}): {some(failed)}")
        if summary.get("credit"):
            print_line(f"Data: {summary['credit']}")
        stem = result.files[0].with_suffix("")
        endings = (path.name.removeprefix(stem.name) for path in result.files)
        print_line(f"Saved: {stem}{{{','.join(endings)}}}")
    if failed:
        click.get_current_context().exit(1)


def given_options(names: Iterable[str]) -> list[str]:
    """The flags of those options, by their Python names, that the user typed."""
    context, wanted = click.get_current_context(), set(names)
    return [
        option.opts[0]
        for option in context.command.params
        if option.name in wanted
        and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE
    ]


def refuse_options(names: Iterable[str], because: str) -> None:
    if flags := given_options(names):
        raise InputError(f"{because}, so leave out {some(flags)}")


def label_cell(label: object) -> str:
    """A class, a score, a place, or no valid answer."""
    if isinstance(label, list):
        return f"{label[0]:.2f}, {label[1]:.2f}"
    return "invalid" if label is None else str(label)
