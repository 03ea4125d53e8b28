"""Manifests: a table with a row an utterance."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from phoneval.errors import InputError, some
from phoneval.formats.audio import AudioFile, EncodedAudio, MissingAudio
from phoneval.formats.audio_containers import ArkEntry
from phoneval.formats.tables import Row, read_table
from phoneval.records import Utterance

FIELD_ROLES = ("id", "audio", "reference", "canonical", "text", "language", "speaker", "split")
ROLES = (*FIELD_ROLES, "start", "end", "latitude", "longitude")
SPLIT_SPELLINGS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev", "development"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_ARK_ENTRY = re.compile(r"(.+):([0-9]{1,18})")
_DECIMAL_COMMA = re.compile(r"(0,[0-9]+|[0-9]+,(?![0-9]{3}$)[0-9]+)")


def read_manifest(path: Path, columns: Mapping[str, str]) -> Iterator[Utterance]:
    """`columns` names the column for a role, where it is not the role's own name."""
    table = read_table(path)
    chosen = {role: table.column(name) for role, name in columns.items()}
    roles = {role: role for role in ROLES if role in table.columns and role not in chosen.values()}
    roles |= chosen
    if "audio" not in roles:
        raise InputError(
            f"{path} has no column 'audio'. Its columns are: {some(table.columns, 30)}. "
            "Name one with --column audio=NAME."
        )
    labels = {name: name for name in table.columns if name not in roles.values()}
    labels |= {role: roles[role] for role in ("latitude", "longitude") if role in roles}
    folder = path.absolute().parent
    for row in table.rows:
        yield _utterance(row, roles, labels, folder, f"{path}:{row.line}")


def _utterance(
    row: Row, roles: Mapping[str, str], labels: Mapping[str, str], folder: Path, origin: str
) -> Utterance:
    cells = {role: row.written(column) for role, column in roles.items()}
    location = (cells["audio"] or "").replace("\\", "/")
    start, end = parse_span(cells.get("start"), cells.get("end"), origin)
    name = cells["id"] if "id" in cells else _id_from(location, start, end)
    if not name:
        raise InputError(f"{origin}: the {'id' if 'id' in cells else 'audio'} is empty")
    split = cells.get("split")
    return Utterance(
        id=name,
        audio=audio_at(folder, location, start, end)
        if location
        else MissingAudio(f"{origin}: the audio is empty"),
        reference=cells.get("reference"),
        canonical=cells.get("canonical") or None,
        text=cells.get("text") or None,
        language=cells.get("language") or None,
        speaker=cells.get("speaker") or None,
        split=normal_split(split, origin) if split else None,
        labels={label: cell for label, column in labels.items() if (cell := row[column])},
        origin=origin,
    )


def _id_from(location: str, start: float | None, end: float | None) -> str:
    stem = re.sub(r"\.\w+$", "", location)
    if not stem or (start is None and end is None):
        return stem
    return f"{stem}@{start or 0.0}-{'end' if end is None else end}"


def audio_at(
    folder: Path, location: str, start: float | None = None, end: float | None = None
) -> EncodedAudio:
    """A file, or `file.ark:offset`."""
    if entry := _ARK_ENTRY.fullmatch(location):
        return ArkEntry(folder / entry[1], int(entry[2]), start, end)
    return AudioFile(folder / location, start, end)


def normal_split(written: str, origin: str) -> str:
    if split := SPLIT_SPELLINGS.get(written.strip().lower()):
        return split
    raise InputError(f"{origin}: the split {written!r} is not train, validation or test")


def parse_span(
    start: str | None, end: str | None, origin: str
) -> tuple[float | None, float | None]:
    first = _seconds(start, "start", origin) if start else None
    last = _seconds(end, "end", origin) if end else None
    if last is not None and last <= (first or 0):
        raise InputError(f"{origin}: the end, {end}, is not after the start, {start or 0}")
    return first, last


def _seconds(written: str, role: str, origin: str) -> float:
    try:
        seconds = float(written.replace(",", ".") if _DECIMAL_COMMA.fullmatch(written) else written)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise InputError(f"{origin}: the {role} is {written!r}. Write seconds from 0, like 12.5.")
    return seconds
