"""Praat TextGrids, through praatio, which is imported only when one is used."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from phoneval.errors import InputError
from phoneval.formats.atomic import replacing
from phoneval.formats.text import unreadable
from phoneval.formats.tier import Tier
from phoneval.records import Interval

_SAVE_AGAIN = 'Open it in Praat and choose "Save as text file".'
_TIER_COUNT = re.compile(rb"<exists>\s+(?:size ?= ?)?(\d{1,9})")
_LABEL_COUNT = re.compile(
    rb'"(?:Interval|Text)Tier"\s+(?:name ?= ?)?".*"\s+(?:xmin ?= ?)?\S+\s+(?:xmax ?= ?)?\S+\s+'
    rb"(?:\w+: ?size ?= ?)?(\d{1,9})"
)


def read_textgrid(path: Path) -> list[Tier]:
    """Read a TextGrid in the long or the short text form, in UTF-8 or UTF-16."""
    try:
        # The keywords and counts are ASCII, which UTF-16 only pads with null bytes.
        skeleton = path.read_bytes().replace(b"\0", b"")
    except OSError as error:
        raise unreadable(path, error) from None
    if b"ooBinaryFile" in skeleton[:20] or b"chronological" in skeleton[:40]:
        raise InputError(f"{path} is a binary or chronological TextGrid. {_SAVE_AGAIN}")
    if b'"TextGrid"' not in skeleton[:200]:
        raise InputError(f'{path} is not a TextGrid: it lacks the line Object class = "TextGrid".')
    named_tiers = _open_tiers(path)
    _check_counts(path, skeleton, [len(tier.entries) for _, tier in named_tiers])
    tiers = []
    for name, tier in named_tiers:
        points = tier.tierType == "TextTier"
        # An entry is (start, end, label), or (time, label) on a point tier.
        intervals = [Interval(each[0], each[-2], each.label) for each in tier.entries if each.label]
        tiers.append(Tier(name, intervals, timed=not points, points=points))
    return tiers


def _open_tiers(path: Path) -> list[tuple[str, Any]]:
    from praatio.textgrid import openTextgrid
    from praatio.utilities.errors import DuplicateTierName, TextgridStateError

    try:
        try:
            return [(tier.name, tier) for tier in openTextgrid(str(path), True, "silence").tiers]
        except DuplicateTierName:
            # praatio numbers a repeated name. Undo that, so that the name stays ambiguous.
            grid = openTextgrid(str(path), True, "silence", "rename")
            stems = [re.sub(r"_\d+$", "", name) for name in grid.tierNames]
            return [
                (stem if stem in grid.tierNames else tier.name, tier)
                for stem, tier in zip(stems, grid.tiers, strict=True)
            ]
    except UnicodeError:
        raise InputError(
            f"{path} is neither UTF-8 nor UTF-16. Set Praat's text writing settings to UTF-8. "
            + _SAVE_AGAIN
        ) from None
    except TextgridStateError as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None
    except Exception:  # praatio meets malformed text with whatever error its parsing runs into.
        raise InputError(
            f"{path} has no tiers, or a field is missing or malformed. {_SAVE_AGAIN}"
        ) from None


def _check_counts(path: Path, skeleton: bytes, found: Sequence[int]) -> None:
    """praatio stops at the first thing that it cannot parse, and keeps quiet about the rest."""
    tier_count = _TIER_COUNT.search(skeleton)
    shortfalls = [("tiers", int(tier_count[1]), len(found))] if tier_count else []
    declared_sizes = zip(_LABEL_COUNT.findall(skeleton), found, strict=False)
    for number, (declared, read) in enumerate(declared_sizes, 1):
        shortfalls.append((f"labels in tier {number}", int(declared), read))
    for what, declared, read in shortfalls:
        if read < declared:
            raise InputError(
                f"{path} declares {declared} {what}, but only {read} can be read. It is cut "
                f"short, has a stray line, or lacks its last line end. {_SAVE_AGAIN}"
            )


def write_textgrid(
    path: Path, tiers: Mapping[str, Sequence[Interval]], *, duration: float = 0.0
) -> None:
    """Write interval tiers by name. The grid lasts `duration`, or until its last label ends."""
    from praatio.textgrid import IntervalTier, Textgrid
    from praatio.utilities.errors import PraatioException

    end = max([duration, *(each.end for intervals in tiers.values() for each in intervals)])
    grid = Textgrid(0, end)
    try:
        for name, intervals in tiers.items():
            grid.addTier(IntervalTier(name, list(intervals), 0, end), reportingMode="error")
        with replacing(path) as draft:
            grid.save(str(draft), "long_textgrid", includeBlankSpaces=True)
    except PraatioException as error:
        raise InputError(f"cannot write {path}: {' '.join(str(error).split())}") from None
