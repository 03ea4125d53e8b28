"""Time-aligned labels: Praat TextGrids, ELAN files, and TIMIT's `.phn` and `.wrd`."""

import re
from collections.abc import Sequence
from pathlib import Path

from phoneval.errors import InputError, some
from phoneval.formats.elan import read_elan
from phoneval.formats.text import Lines, filled_lines
from phoneval.formats.textgrid import read_textgrid, write_textgrid
from phoneval.formats.tier import Tier
from phoneval.records import SAMPLE_RATE, Interval

__all__ = [
    "Tier",
    "choose_tier",
    "matching_word_tier",
    "read_phn",
    "read_tiers",
    "refuse_trigraphs",
    "write_textgrid",
]

_PHONE_KINDS = {"ph", "phn", "phon", "phone", "phones", "phoneme", "phonemes", "phonetic", "mau"}
_WORD_KINDS = {"wd", "wrd", "word", "words", "ort", "ort-mau"}
_SPELLING_KINDS = {*_WORD_KINDS, "sentence", "sentences", "orthography", "gloss", "translation"}
# As in `\sw` for ə. X-SAMPA's backslash only follows certain symbols, as in `r\`.
_TRIGRAPH = re.compile(r"(?<![BGHIJKLMNORUXhjlprsvxz3@?!<>:|=_\\-])\\[a-z][a-z]")
_PHN_LINE = re.compile(r"([0-9]{1,15})\s+([0-9]{1,15})\s+(.+)")


def read_tiers(path: Path) -> list[Tier]:
    """The tiers of an ELAN file (`.eaf`) or else a TextGrid, in file order."""
    return read_elan(path) if path.suffix.lower() == ".eaf" else read_textgrid(path)


def choose_tier(tiers: Sequence[Tier], wanted: str | int | None, path: Path) -> Tier:
    """Find a tier by name or by position from 1; given neither, the evident tier of phones."""
    if wanted is None:
        matches = _evident_phone_tiers(tiers)
        problem = "no one tier is evidently the phones"
    else:
        matches = _tiers_called(tiers, wanted)
        problem = f"{'more than one' if matches else 'no'} tier matches {wanted!r}"
    if len(matches) == 1:
        return matches[0]
    if not tiers:
        raise InputError(f"{path} has no tiers.")
    listing = some((f"{number} {tier.name!r}" for number, tier in enumerate(tiers, 1)), 40)
    raise InputError(
        f"{path}: {problem}. Choose by name or number with --tier, --ref-tier or --hyp-tier. "
        f"Its tiers are: {listing}."
    )


def refuse_trigraphs(tier: Tier, path: Path) -> None:
    """Praat shows these as IPA, so their writer does not know that the file holds none."""
    for label in (interval.label for interval in tier.intervals):
        if "\\" in label and _TRIGRAPH.search(label):
            raise InputError(
                f"{path}: the label {label[:40]} holds one of Praat's backslash trigraphs. In "
                'Praat, choose "Convert to Unicode" for the TextGrid, and save it again.'
            )


def _evident_phone_tiers(tiers: Sequence[Tier]) -> list[Tier]:
    if named := [tier for tier in tiers if tier.kind in _PHONE_KINDS]:
        return [tier for tier in named if not tier.points] or named
    spans = [tier for tier in tiers if not tier.points]
    # A file that was never segmented has only its words, and spelling reads as IPA.
    return [] if any(tier.kind in _SPELLING_KINDS for tier in spans) else spans


def _tiers_called(tiers: Sequence[Tier], wanted: str | int) -> list[Tier]:
    name = str(wanted).strip()
    by_position = [tier for number, tier in enumerate(tiers, 1) if str(number) == name]
    if isinstance(wanted, int):
        return by_position
    return (
        [tier for tier in tiers if tier.name == name]
        or [tier for tier in tiers if tier.name.lower() == name.lower()]
        or by_position
        or [tier for tier in tiers if tier.kind == name.lower()]
    )


def matching_word_tier(tiers: Sequence[Tier], phones: Tier) -> Tier | None:
    """The timed tier of words by the same speaker as `phones`, if there is just one."""
    matches = [
        tier
        for tier in tiers
        if tier.kind in _WORD_KINDS and tier.speaker == phones.speaker and tier.timed
    ]
    return matches[0] if len(matches) == 1 and matches[0] is not phones else None


def read_phn(path: Path) -> list[Interval]:
    """Read `start end label` lines, whose times count samples at 16 kHz, as seconds."""
    intervals = []
    for number, line in filled_lines(Lines(path)):
        fields = _PHN_LINE.fullmatch(line)
        if not fields:
            raise InputError(
                f"{path}:{number}: expected a start and an end in samples, and then a label."
            )
        start, end = int(fields[1]), int(fields[2])
        if end < start:
            raise InputError(f"{path}:{number}: {fields[3]!r} ends before it starts.")
        intervals.append(Interval(start / SAMPLE_RATE, end / SAMPLE_RATE, fields[3]))
    return sorted(intervals, key=lambda interval: interval.start)
