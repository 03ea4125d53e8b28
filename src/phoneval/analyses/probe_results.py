"""Probe results as the analyses take them: fresh, from a file, or from an `--out` folder."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from phoneval.errors import InputError
from phoneval.formats.results import read_result, read_results
from phoneval.probes.metrics import Array
from phoneval.probes.result import ProbeResult

Source: TypeAlias = ProbeResult | str | os.PathLike[str]

_SUMMARY_KEYS = {"title", "system", "probe", "target", "metric", "mean", "seeds", "clips", "failed"}


def open_results(source: Source) -> list[ProbeResult]:
    if isinstance(source, ProbeResult):
        return [source]
    path = Path(source)
    if path.is_dir():
        is_out = (path / "results").is_dir() or path.resolve().name != "results"
        found = read_results(path if is_out else path.resolve().parent)
        saved = [each for each in found if each.summary.get("kind") == "probe"]
        if not saved:
            raise InputError(f"{path} holds no probe results. Run phoneval probe with --out {path}")
    elif not path.exists():
        raise InputError(f"{path} does not exist. Give SYSTEM DATA, or a probe's saved result.")
    elif path.suffix not in (".json", ".jsonl"):
        raise InputError(f"{path} is not a probe's result, which is OUT/results/probe-….json")
    else:
        saved = [read_result(path.absolute().with_suffix(".json"))]
    for each in saved:
        if each.summary.get("kind") != "probe" or not each.summary.keys() >= _SUMMARY_KEYS:
            raise InputError(f"{each.path} is not the result of phoneval probe")
    return list(map(ProbeResult, saved))


def out_of(result: ProbeResult, out: str | os.PathLike[str] | None) -> Path:
    """Unless the user says otherwise, an analysis is saved beside the probe."""
    if out is not None:
        return Path(out)
    folder = result.saved.path.parent
    return folder.parent if folder.name == "results" else folder


def rows_of(result: ProbeResult) -> list[dict[str, Any]]:
    """Every test clip's row. An invalid answer is None, not what was scored in its place."""
    summary, rows = result.saved.summary, result.rows()
    try:
        is_whole = len({row["id"] for row in rows}) == summary["clips"]["test"] == len(rows) > 0
        is_whole &= all(_is_sound(row, summary["target"], len(result.seeds)) for row in rows)
    except (KeyError, TypeError, OverflowError):
        is_whole = False
    if not is_whole:
        raise InputError(
            f"{result.saved.path.with_suffix('.jsonl')} is missing or damaged, and it holds the "
            "probe's answers. Rerun the command that made it."
        )
    for row in rows:
        if row["outcome"] != "ok":
            row["predictions"] = [None] * len(row["predictions"])
    return rows


def _is_sound(row: Mapping[str, Any], target: str, seeds: int) -> bool:
    texts = [row["id"], row["outcome"], row.get("speaker") or ""]
    labels = [row["truth"], *(row["predictions"] if row["outcome"] == "ok" else ())]
    is_label = (
        _is_text if target == "classes" else _is_place if target == "place" else math.isfinite
    )
    return len(row["predictions"]) == seeds and all([*map(_is_text, texts), *map(is_label, labels)])


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_place(value: Any) -> bool:
    return len(value) == 2 and all(map(math.isfinite, value))


def as_places(places: Sequence[Sequence[float] | None]) -> Array:
    """Rows of latitude and longitude, with NaN for no answer."""
    return np.array([each or (None, None) for each in places], np.float64).reshape(-1, 2)
