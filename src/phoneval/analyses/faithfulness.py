"""A system's overcorrection and accuracy: in all, by phone, by kind and by group of speakers."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phoneval.analyses.departures import KINDS, Slot
from phoneval.analyses.proportions import (
    difference_interval,
    share_interval,
    shares,
)
from phoneval.columns import Columns, Positions, Units, cell_number
from phoneval.scoring.counts import percent
from phoneval.scoring.intervals import Resampler

MEASURES = ("overcorrection", "accuracy", "faithfulness", "contrast", "as_heard")
_USUAL_GROUPS = ("l1", "language", "dialect", "gender", "sex", "age")
_MOST_NUMBERS_UNBANDED = 8
_NUMBERED_CATEGORIES = ("speaker", "l1", "language", "dialect")

Groups = Mapping[str, Mapping[str, Positions]]
"""For each column and each group in it, the positions of its utterances."""


def find_groups(columns: Columns, by: Sequence[str]) -> Groups:
    """Unless `by` names them, the usual columns that tell speakers apart."""
    groups = {}
    for wanted in by or filter(columns.find, _USUAL_GROUPS):
        is_banded = columns.find(wanted) and _has_many_numbers(columns, wanted)
        grouping = columns.groups(f"{wanted}:4" if is_banded else wanted)
        if by or len(grouping.members) > 1:
            groups[columns.name(wanted) if is_banded else grouping.name] = grouping.members
    return groups


def _has_many_numbers(columns: Columns, column: str) -> bool:
    values = set(filter(None, columns.texts(column)))
    return (
        columns.name(column).casefold() not in _NUMBERED_CATEGORIES
        and len(values) > _MOST_NUMBERS_UNBANDED
        and None not in map(cell_number, values)
    )


def measure(
    slots: Sequence[Sequence[Slot]], columns: Columns, groups: Groups, by_ear: bool
) -> dict[str, Any]:
    units = columns.units()

    def rates(counts: NDArray[np.int64], among: Positions | None = None) -> dict[str, Any]:
        if among is None:
            return _rates(counts, units, by_ear)
        return _rates(counts[among], columns.select(among.tolist()).units(), by_ear)

    counts = _counts(slots, lambda _: "all")["all"]
    phones = _counts(slots, lambda slot: slot.phone)
    kinds = _counts(slots, lambda slot: slot.departure)
    by_phone = [{"phone": phone, **rates(phones[phone])} for phone in sorted(phones)]
    return {
        **rates(counts),
        "by_phone": sorted(by_phone, key=lambda each: -each["departures"]),
        "by_kind": [{"kind": kind, **rates(kinds[kind])} for kind in KINDS if kind in kinds],
        "by_group": [
            {"column": column, "group": name, **rates(counts, among)}
            for column, members in groups.items()
            for name, among in members.items()
        ],
    }


def _counts(
    slots: Sequence[Sequence[Slot]], key: Callable[[Slot], str | None]
) -> dict[str, NDArray[np.int64]]:
    """For each key, a row an utterance with the columns that `_rates` unpacks."""
    counts: dict[str, NDArray[np.int64]] = defaultdict(lambda: np.zeros((len(slots), 5), np.int64))
    for position, utterance in enumerate(slots):
        for slot in utterance:
            if (name := key(slot)) is None:
                continue
            if slot.departure:
                counts[name][position, :3] += (1, slot.wrote_dictionary, slot.wrote_heard)
            else:
                counts[name][position, 3:] += (1, slot.wrote_dictionary)
    return counts


def _rates(counts: NDArray[np.int64], units: Units, by_ear: bool) -> dict[str, Any]:
    departures, overcorrected, as_heard, as_dictionary, accurate = counts.sum(axis=0).tolist()
    sums = Resampler(units).sums(counts).T
    over, heard, right = (
        shares(sums[part], sums[whole]) for part, whole in ((1, 0), (2, 0), (4, 3))
    )
    overcorrection, accuracy = percent(overcorrected, departures), percent(accurate, as_dictionary)
    around = share_interval(over, overcorrected, departures)
    has_both = overcorrection is not None and accuracy is not None
    return {
        "departures": departures,
        "as_dictionary": as_dictionary,
        "overcorrection": overcorrection,
        "accuracy": accuracy,
        "faithfulness": percent(departures - overcorrected, departures),
        "contrast": (accuracy or 0) - (overcorrection or 0) if has_both else None,
        "as_heard": percent(as_heard, departures) if by_ear else None,
        "interval": {
            "overcorrection": around,
            "accuracy": share_interval(right, accurate, as_dictionary),
            "faithfulness": around and [100 - around[1], 100 - around[0]],
            "contrast": difference_interval(
                right - over, (accurate, as_dictionary), (overcorrected, departures)
            ),
            "as_heard": share_interval(heard, as_heard, departures) if by_ear else None,
            "unit": units.name,
        },
    }
