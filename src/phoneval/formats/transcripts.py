"""Reading the files that are scored against each other, so that their ids match."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from phoneval.errors import InputError, some, unknown_name
from phoneval.formats import kinds
from phoneval.formats.delimited import filled_width
from phoneval.formats.drafts import warn_of_drafts
from phoneval.formats.kaldi_text import by_id, split_keyed_lines
from phoneval.formats.kinds import FORMATS, RECORDING_FORMATS, TABLE_FORMATS
from phoneval.formats.line_ids import lines_have_ids
from phoneval.formats.predictions import holds_predictions, read_predictions
from phoneval.formats.recordings import find_recordings, read_recordings
from phoneval.formats.sclite import parse_ctm, parse_trn, recordings_with_channels
from phoneval.formats.table_transcripts import read_table_columns, table_side
from phoneval.formats.tables import parse_table
from phoneval.formats.text import Lines, filled_lines
from phoneval.formats.transcript_set import Transcripts, joined_labels, refuse_non_transcripts
from phoneval.records import Interval

__all__ = ["FORMATS", "Transcripts", "read_predictions", "read_side_by_side", "read_table_columns"]


@dataclass(eq=False)
class _Side:
    path: Path
    tier: str | int | None
    column: str | None
    role: str
    format: str | None = None
    files: dict[str, Path] = field(default_factory=dict)

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.path)


def read_side_by_side(
    paths: Sequence[Path],
    *,
    format: str | None = None,
    tiers: Sequence[str | int | None] | None = None,
    columns: Sequence[str | None] | None = None,
    id_column: str | None = None,
    roles: Sequence[str] | None = None,
) -> list[Transcripts]:
    """Read the reference, which comes first, and the files or folders to match with it.

    `tiers` and `columns` have an entry for each path; None asks for the evident one. `format` is
    for the files whose suffix does not name theirs, and picks among the formats in a folder.
    `roles` are keys of `ROLE_COLUMNS`, by default a reference and then hypotheses.
    """
    if format is not None and format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    unset = [None] * len(paths)
    roles = roles or ["ref", *["hyp"] * (len(paths) - 1)]
    described = zip(paths, tiers or unset, columns or unset, roles, strict=True)
    sides = [_Side(*each) for each in described]
    for side in sides:
        _identify(side, format)
    _refuse_unused_options(sides, id_column)
    warn_of_drafts(sides[0].files.values() or [sides[0].path])
    read = _read_ctms([side for side in sides if side.format == "ctm"])
    for side in sides:
        if side.format == "jsonl" and holds_predictions(side.lines):
            references, hypotheses = read_predictions(side.path)
            read[side] = hypotheses if side.role == "hyp" else references
        elif side.format in TABLE_FORMATS:
            table = parse_table(side.lines)
            read[side] = table_side(table, side.column, id_column, side.role)
        elif side.files and side.format:
            read[side] = read_recordings(side.path, side.format, side.files, side.tier)
        elif side.format == "trn":
            read[side] = Transcripts(side.path, "trn", parse_trn(side.path, side.lines))
    if line_files := [side for side in sides if side not in read]:
        known = (each.texts for each in read.values() if not _is_lone_recording(each))
        read |= _read_line_files(line_files, set().union(*known))
        for side in line_files:
            _refuse_non_transcripts(read[side])
    matched = _pair_single_recordings([read[side] for side in sides])
    matched[1:] = [_with_ids_as_spelt(matched[0], other) for other in matched[1:]]
    _refuse_unmatched(sides, matched)
    return matched


def _identify(side: _Side, requested: str | None) -> None:
    path = side.path
    if path.is_dir():
        wanted = requested if requested in RECORDING_FORMATS.values() else None
        side.format, side.files = find_recordings(path, wanted)
        return
    side.format = (
        kinds.format_by_suffix(path) or requested or kinds.format_by_content(path, side.lines)
    )
    if side.format in RECORDING_FORMATS.values():
        side.files = {path.stem: path}


def _refuse_unused_options(sides: Sequence[_Side], id_column: str | None) -> None:
    """An option that applies to no file shows that the files are not read as the user thinks."""
    tiered = [side for side in sides if side.tier is not None]
    if tiered and not any(side.format in ("textgrid", "elan") for side in tiered):
        raise InputError(f"{tiered[0].path} is not a TextGrid or ELAN file, so it has no tiers.")
    tabular = [side for side in sides if side.column or id_column]
    if tabular and not any(side.format in TABLE_FORMATS for side in tabular):
        raise InputError(
            f"{tabular[0].path} does not look like a table, so it has no columns. If it is one, "
            "add --format csv."
        )


def _read_ctms(sides: Sequence[_Side]) -> dict[_Side, Transcripts]:
    parsed = {side: parse_ctm(side.path, side.lines) for side in sides}
    # Tools label a lone channel 0, 1 or A, so it joins the id only where it tells two apart.
    divided = set().union(*map(recordings_with_channels, parsed.values()))
    read = {}
    for side, channels in parsed.items():
        times: dict[str, Sequence[Interval]] = {
            f"{recording} {channel}" if recording in divided else recording: intervals
            for (recording, channel), intervals in channels.items()
        }
        read[side] = Transcripts(side.path, "ctm", joined_labels(times), times=times)
    return read


def _read_line_files(
    sides: Sequence[_Side], known_ids: Collection[str]
) -> dict[_Side, Transcripts]:
    # --format settles every such file at once.
    named = sides[0].format
    if named == "kaldi" or (
        not named and lines_have_ids([side.lines for side in sides], known_ids)
    ):
        return {
            side: Transcripts(side.path, "kaldi", by_id(side.path, split_keyed_lines(side.lines)))
            for side in sides
        }
    return _read_parallel_lines(sides)


def _refuse_non_transcripts(file: Transcripts) -> None:
    texts = file.texts
    refuse_non_transcripts(texts.values(), lambda at: f"{file.path}, utterance {list(texts)[at]}")


def _read_parallel_lines(sides: Sequence[_Side]) -> dict[_Side, Transcripts]:
    texts = {side: [line.strip() for line in side.lines] for side in sides}
    # Blank lines that end every file are not utterances.
    longest = max(sides, key=lambda side: filled_width(texts[side]))
    count = filled_width(texts[longest])
    for side in sides:
        if len(texts[side]) < count:
            raise InputError(
                f"{longest.path} has {count:,} lines and {side.path} has {len(texts[side]):,}. "
                "Files without ids must have the same number; leave a blank line for an empty "
                "transcript."
            )
    ids = [str(number) for number in range(1, count + 1)]
    return {
        side: Transcripts(side.path, "lines", dict(zip(ids, texts[side], strict=False)))
        for side in sides
    }


def _pair_single_recordings(read: list[Transcripts]) -> list[Transcripts]:
    """Where each side is one utterance, an annotation file pairs up whatever its name."""
    if any(len(each.texts) != 1 for each in read):
        return read
    (key,) = next((each for each in read if not _is_lone_recording(each)), read[0]).texts
    return [
        _renamed(each, dict.fromkeys(each.texts, key)) if _is_lone_recording(each) else each
        for each in read
    ]


def _with_ids_as_spelt(reference: Transcripts, other: Transcripts) -> Transcripts:
    """Ids taken from file names on macOS have decomposed accents, and typed ones do not."""
    unmatched = [key for key in other.texts if not key.isascii() and key not in reference.texts]
    if not unmatched:
        return other
    composed = partial(unicodedata.normalize, "NFC")
    lacking = {composed(key): key for key in reference.texts if key not in other.texts}
    return _renamed(other, {key: lacking.pop(composed(key), key) for key in unmatched})


def _is_lone_recording(transcripts: Transcripts) -> bool:
    return transcripts.format in RECORDING_FORMATS.values() and not transcripts.path.is_dir()


def _renamed(read: Transcripts, new_ids: Mapping[str, str]) -> Transcripts:
    def rename(values: Mapping[str, Any]) -> dict[str, Any]:
        return {new_ids.get(key, key): value for key, value in values.items()}

    return replace(
        read,
        texts=rename(read.texts),
        times=read.times and rename(read.times),
        word_times=read.word_times and rename(read.word_times),
        columns={name: rename(values) for name, values in read.columns.items()},
    )


def _refuse_unmatched(sides: Sequence[_Side], read: Sequence[Transcripts]) -> None:
    for each in read:
        if not each.texts:
            raise InputError(f"{each.path} holds no transcripts.")
    reference = read[0]
    for side, other in zip(sides[1:], read[1:], strict=True):
        if reference.texts.keys().isdisjoint(other.texts):
            where = side.path if side.files else f"{side.path}:{next(filled_lines(side.lines))[0]}"
            raise InputError(
                f"{where}: no id is shared with {reference.path}. Read as {other.format}, its ids "
                f"are {some(other.texts, 3)}; read as {reference.format}, the reference's are "
                f"{some(reference.texts, 3)}. If a format is wrong, set --format."
            )
        refuse_lines_against_ids(reference, other)


def refuse_lines_against_ids(reference: Transcripts, other: Transcripts) -> None:
    """Line numbers stand for ids only if the ids are exactly 1, 2, 3 and so on."""
    one_is_plain = [reference.format, other.format].count("lines") == 1
    if one_is_plain and reference.texts.keys() != other.texts.keys():
        plain, keyed = (reference, other) if reference.format == "lines" else (other, reference)
        raise InputError(
            f"{plain.path} has no ids, and its {len(plain.texts):,} lines do not match the "
            f"{len(keyed.texts):,} ids of {keyed.path}. Start each line with its id."
        )
