"""Telling a system's drafts from annotations that a person has made or checked."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from phoneval.errors import InputError, counted, first_few, warn
from phoneval.formats.tiers import Tier
from phoneval.formats.writing import SEAL, listed_head, own_head

UTTERANCE_TIER, PHONE_TIER = "utterances", "phones"
_DRAFT = "Draft by phoneval."
_DRAFT_TIER = "Tier {} is a draft by phoneval."
_IN_A_COPY = _DRAFT_TIER.partition("{}")[2]
_FILLED_TIER = re.compile("-draft[0-9]*$")
_RECORDING = re.compile(rb"Recording ([0-9a-f/]+)\. phoneval-checksum")


def draft_note(marks: Sequence[str] = ()) -> str:
    """Every draft holds this text, so it is known wherever it is copied, until someone edits it.

    `marks` tell its recording from others: it is the same recording if any of them is equal.
    """
    return f"{_DRAFT} {_naming(marks)}{SEAL}"


def copy_note(marks: Sequence[str], tier: int) -> str:
    """The same for a copy of a user's file, in which one tier is a draft."""
    return f"{_DRAFT_TIER.format(tier)} {_naming(marks)}{SEAL}"


def _naming(marks: Sequence[str]) -> str:
    return f"Recording {'/'.join(map(_short, marks))}. " if marks else ""


def _short(mark: str) -> str:
    return hashlib.sha256(mark.encode()).hexdigest()[:8]


def is_of_another_recording(draft: Path, marks: Sequence[str]) -> bool:
    named = _RECORDING.search(own_head(draft))
    return named is not None and set(named[1].decode().split("/")).isdisjoint(map(_short, marks))


def is_draft(path: Path, tier: str | int | None = None) -> bool:
    """Whether the file, or the `tier` that the user chose in it, is an unedited draft."""
    head = own_head(path).decode(errors="replace")
    is_named = "-draft" in str(tier) and _IN_A_COPY in head
    return _DRAFT in head or is_named or _DRAFT_TIER.format(tier) in head


def refuse_to_replace_copies(paths: Iterable[Path]) -> None:
    """A copy holds a user's own tiers, and may by now be the only file that does."""
    if copies := [path for path in paths if _IN_A_COPY.encode() in own_head(path)]:
        raise InputError(
            f"will not replace {first_few(copies, 3)}: a copy that --fill-tier made holds your own "
            "annotations too. Give another folder for the output."
        )


def warn_of_drafts(references: Iterable[Path], tier: str | int | None = None) -> None:
    """Call this with the files that references are read from."""
    if drafts := [path for path in references if is_draft(path, tier) or _is_run_output(path)]:
        warn(
            f"the references include {counted(len(drafts), 'draft')} that phoneval wrote and "
            f"nobody has edited: {first_few(drafts, 3)}. A score against a draft measures "
            "agreement with a system, not accuracy."
        )


def is_draft_or_copy(path: Path) -> bool:
    """Whether phoneval wrote the file, or one tier of it, and nobody has edited it since."""
    return is_draft(path) or _IN_A_COPY.encode() in own_head(path)


def _is_run_output(path: Path) -> bool:
    """A run's unedited transcripts, with no column of references beside the system's text."""
    head = listed_head(path) if path.parent.name == "transcripts" else b""
    return bool(head) and b'"reference"' not in head.partition(b"\n")[0]


def edited_tier(pairs: Iterable[tuple[Sequence[Tier], Sequence[Tier]]]) -> str | None:
    """The tier to score, given the tiers of some drafts and of their corrected copies.

    A draft has its phones twice, and a person corrects one of the tiers. None means the usual one.
    """
    edited = set()
    for first, second in pairs:
        filled = (tier.kind for tier in first if _FILLED_TIER.search(tier.kind))
        for kind in (UTTERANCE_TIER, PHONE_TIER, *filled):
            labels = _labels(first, kind), _labels(second, kind)
            if all(labels) and labels[0] != labels[1]:
                edited.add(kind)
    if edited == {UTTERANCE_TIER, PHONE_TIER}:
        warn(
            f"both tiers differ from the draft, and only {PHONE_TIER!r} is scored. For the other, "
            f"add --tier {UTTERANCE_TIER}."
        )
        return PHONE_TIER
    return edited.pop() if len(edited) == 1 else None


def _labels(tiers: Sequence[Tier], kind: str) -> list[str]:
    return [each.label for tier in tiers if tier.kind == kind for each in tier.intervals]


def has_one_tier_corrected(tiers: Sequence[Tier]) -> bool:
    """Whether a file has the two tiers of a draft, and they no longer hold the same phones."""
    if any(tier.kind == "words" for tier in tiers):  # An aligner's utterances are spelling.
        return False
    first, second = (
        re.sub(r"[\s|]", "", "".join(_labels(tiers, kind))) for kind in (UTTERANCE_TIER, PHONE_TIER)
    )
    return bool(first and second) and first != second


def warn_of_uncorrected_tier(paths: Sequence[Path], option: str) -> None:
    """For references that `has_one_tier_corrected`. `option` names a tier that follows it."""
    if paths:
        warn(
            f"the tiers {UTTERANCE_TIER!r} and {PHONE_TIER!r} differ in {first_few(paths, 3)}, "
            f"and the reference is {PHONE_TIER!r}. If you corrected {UTTERANCE_TIER!r}, add "
            f"{option}{UTTERANCE_TIER}."
        )
