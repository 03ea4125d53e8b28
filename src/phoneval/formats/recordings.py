"""Transcripts from files that hold one recording each, and from folders of them."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

from phoneval.errors import InputError, some, warn
from phoneval.formats.annotations import (
    Tier,
    choose_tier,
    matching_word_tier,
    read_phn,
    refuse_trigraphs,
)
from phoneval.formats.elan import read_elan
from phoneval.formats.kinds import RECORDING_FORMATS
from phoneval.formats.text import unreadable
from phoneval.formats.textgrid import read_textgrid
from phoneval.formats.transcript_set import Transcripts, joined_labels
from phoneval.formats.walking import folders
from phoneval.records import Interval


def find_recordings(folder: Path, format: str | None) -> tuple[str, dict[str, Path]]:
    """The format of a folder's files, and each file by its relative path without the suffix."""
    by_format: dict[str, dict[str, Path]] = {}
    for relative in _relative_files(folder):
        path = folder / relative
        found = RECORDING_FORMATS.get(path.suffix.lower())
        if found and format in (None, found):
            # macOS decomposes the accents in file names.
            key = unicodedata.normalize("NFC", relative.with_suffix("").as_posix())
            if (twin := by_format.setdefault(found, {}).setdefault(key, path)) != path:
                raise InputError(f"{twin} and {path} would both have the id {key!r}.")
    if not by_format:
        raise InputError(
            f"{folder} is a folder with no {format or 'TextGrid, ELAN or .phn'} files. For any "
            "other format, name the file that holds the transcripts."
        )
    if len(by_format) > 1:
        raise InputError(
            f"{folder} holds files of several formats. Choose with --format: {some(by_format)}."
        )
    return by_format.popitem()


def _relative_files(root: Path) -> list[Path]:
    try:
        paths = [folder / name for folder, names in folders(root) for name in names]
    except OSError as error:
        raise unreadable(Path(error.filename or root), error) from None
    return sorted(path.relative_to(root.absolute()) for path in paths)


def read_recordings(
    path: Path, format: str, files: dict[str, Path], tier: str | int | None
) -> Transcripts:
    phones: dict[str, Sequence[Interval]] = {}
    words: dict[str, Sequence[Interval]] = {}
    timed = True
    for key, file in files.items():
        phone_tier, word_tier = _phones_and_words(file, format, tier)
        phones[key] = phone_tier.intervals
        timed = timed and phone_tier.timed
        if word_tier:
            words[key] = word_tier.intervals
    if empty := [files[key] for key, intervals in phones.items() if not intervals]:
        warn(f"read as empty transcripts, since they have no labels to score: {some(empty)}")
    return Transcripts(
        path,
        format,
        joined_labels(phones),
        times=phones if timed else None,
        word_times=words if timed and words else None,
        alphabet="timit" if format == "phn" else None,
    )


def _phones_and_words(
    file: Path, format: str, wanted: str | int | None
) -> tuple[Tier, Tier | None]:
    if format == "phn":
        word_file = file.with_suffix(".WRD" if file.suffix.isupper() else ".wrd")
        words = Tier("words", read_phn(word_file)) if word_file.is_file() else None
        return Tier("phones", read_phn(file)), words
    tiers = read_elan(file) if format == "elan" else read_textgrid(file)
    phones = choose_tier(tiers, wanted, file)
    if format == "textgrid":
        refuse_trigraphs(phones, file)
    return phones, matching_word_tier(tiers, phones)
