"""Results under `OUT/results`: a JSON summary each, and JSON Lines with a row an utterance."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phoneval._version import VERSION
from phoneval.errors import InputError
from phoneval.formats.writing import replacing, write_text

RESULT_FORMAT = 1


def check_format(found: object, supported: int, where: object) -> None:
    """Refuse stored data that a later release wrote, or that carries no version."""
    if not isinstance(found, int):
        raise InputError(f"{where} has no format version, so phoneval did not write it")
    if found > supported:
        raise InputError(
            f"{where} is in format {found}, and phoneval {VERSION} reads up to format "
            f"{supported}. Upgrade phoneval to open it."
        )


@dataclass(frozen=True)
class SavedResult:
    path: Path
    """The summary's file. Its tables and figures lie beside it, with the same stem."""
    summary: Mapping[str, Any]

    @property
    def kind(self) -> str:
        return str(self.summary["kind"])

    def rows(self) -> Iterator[dict[str, Any]]:
        path = self.path.with_suffix(".jsonl")
        if not path.exists():
            return
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                yield _parse_object(line, f"{path}:{number}")


def save_result(
    out: Path,
    kind: str,
    title: str,
    identity: object,
    summary: Mapping[str, Any],
    rows: Iterable[Mapping[str, Any]] | None = None,
) -> SavedResult:
    """Save a result, in place of any of this `kind` with an equal, JSON-ready `identity`."""
    fingerprint = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:10]
    slug = re.sub(r"[^a-z0-9]+", "-", title.lower())[:60].strip("-")
    path = out / "results" / f"{kind}-{slug}-{fingerprint}.json"
    if path.exists():
        read_result(path)  # Never write over a later release's result.
    if rows is not None:
        with (
            replacing(path.with_suffix(".jsonl")) as draft,
            draft.open("w", encoding="utf-8") as lines,
        ):
            lines.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    stamped = {**summary, "format": RESULT_FORMAT, "kind": kind, "title": title, "version": VERSION}
    write_text(path, json.dumps(stamped, ensure_ascii=False, indent=1, allow_nan=False) + "\n")
    return SavedResult(path, stamped)


def read_results(out: Path) -> list[SavedResult]:
    return [read_result(path) for path in sorted((out / "results").glob("*.json"))]


def read_result(path: Path) -> SavedResult:
    summary = _parse_object(path.read_bytes(), path)
    check_format(summary.get("format"), RESULT_FORMAT, path)
    return SavedResult(path, summary)


def _parse_object(content: bytes, where: object) -> dict[str, Any]:
    try:
        parsed = json.loads(content)
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise InputError(f"{where} is damaged. Delete the file and rerun the command that made it.")
    return parsed
