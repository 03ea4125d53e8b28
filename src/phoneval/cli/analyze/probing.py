"""From the arguments of `attribution` and `bias` to probe results: saved ones, or a new one."""

from collections.abc import Sequence
from pathlib import Path

from phoneval.cli.analyze.common import SYSTEM_OPTIONS, given_options, refuse_options
from phoneval.errors import InputError

_PROBE_OPTIONS = ("label", "target", "train", "kind", "layer", "few_shot", "instruction")


def is_system_and_data(arguments: Sequence[str]) -> bool:
    """A folder may share a system's name, so it counts as saved only if it holds results."""
    if len(arguments) != 2:
        return False
    first = Path(arguments[0])
    looks_saved = first.suffix in (".json", ".jsonl") or first.name == "results"
    return not (looks_saved or (first / "results").is_dir())


def saved_sources(
    arguments: Sequence[str], out: Path, *unused: str
) -> tuple[list[Path], Path | None]:
    """The results to read, and the folder to save in if the user named one."""
    if not arguments and not out.is_dir():
        raise InputError("give SYSTEM DATA, saved probe results, or their --out folder")
    refuse_options(
        [*SYSTEM_OPTIONS, *_PROBE_OPTIONS, *unused], "without SYSTEM DATA nothing is run"
    )
    return list(map(Path, arguments)) or [out], out if given_options(["out"]) else None
