"""ELAN annotation files, through pympi, which is imported only when one is read."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from phoneval.errors import InputError
from phoneval.formats.text import unreadable
from phoneval.formats.tier import Tier
from phoneval.records import Interval

_Place = tuple[int, ...]
"""An annotation's start and end in milliseconds, then its rank in each enclosing subdivision."""


def read_elan(path: Path) -> list[Tier]:
    from pympi.Elan import Eaf

    try:
        document = Eaf(str(path.absolute()), suppress_version_warning=True)
    except OSError as error:
        raise unreadable(path, error) from None
    except Exception as error:  # pympi raises a bare Exception for malformed XML.
        cause = error.__context__ or repr(error)
        raise InputError(f"{path} is not an ELAN file, or is damaged ({cause}).") from None
    try:
        places: dict[str, _Place] = {}
        for name in sorted(document.tiers, key=lambda name: _depth(document, name)):
            _place_aligned(document, name, places)
            _place_referring(document, name, places)
        return [_tier(document, name, places) for name in document.tiers]
    except (KeyError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged: a tier, annotation or time slot has a broken link ({error})."
        ) from None


def _depth(document: Any, name: str) -> int:
    parent = document.tiers[name][2].get("PARENT_REF")
    return 1 + _depth(document, parent) if parent else 0


def _place_aligned(document: Any, name: str, places: dict[str, _Place]) -> None:
    """A boundary that was never aligned takes the time of the last one before it that was."""
    aligned, times = document.tiers[name][0], document.timeslots
    starting_at = {start: key for key, (start, *_) in aligned.items()}
    for key, (start, *_) in aligned.items():
        if times[start] is None:
            continue
        time, rank = times[start], 0
        while key not in places:
            end = aligned[key][1]
            places[key] = (time, time if times[end] is None else times[end], rank)
            if times[end] is None:
                key, rank = starting_at.get(end, key), rank + 1
    # What is left divides a parent that itself starts at an unaligned boundary.
    if aligned.keys() - places.keys():
        slot_ranks = {slot: rank for rank, slot in enumerate(times)}
        places.update({key: (0, 0, slot_ranks[start]) for key, (start, *_) in aligned.items()})


def _place_referring(document: Any, name: str, places: dict[str, _Place]) -> None:
    """These have no times. Each follows its previous sibling, within its parent's span."""
    following = defaultdict(list)
    for key, (parent, _, previous, _) in document.tiers[name][1].items():
        following[parent, previous].append(key)
    waiting = [(parent, None, 0) for parent, previous in following if previous is None]
    while waiting:
        parent, previous, rank = waiting.pop()
        for key in following.pop((parent, previous), []):
            places[key] = (*places[parent], rank)
            waiting.append((parent, key, rank + 1))


def _tier(document: Any, name: str, places: dict[str, _Place]) -> Tier:
    aligned, referring, *_ = document.tiers[name]
    labels = {key: fields[2].strip() for key, fields in aligned.items()}
    labels |= {key: fields[1].strip() for key, fields in referring.items()}
    order = sorted(labels, key=lambda key: (places[key][0], places[key][2:]))
    intervals = [
        Interval(places[key][0] / 1000, places[key][1] / 1000, labels[key])
        for key in order
        if labels[key]
    ]
    slots = [slot for fields in aligned.values() for slot in fields[:2]]
    timed = not referring and all(document.timeslots[slot] is not None for slot in slots)
    return Tier(name, intervals, timed=timed)
