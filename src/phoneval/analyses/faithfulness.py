"""A system's overcorrection and accuracy: in all, by phone, by kind and by group of speakers."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phoneval.analyses.departures import KINDS, Slot
from phoneval.analyses.proportions import (
    difference_interval,
    resampling_units,
    share_interval,
    shares,
)
from phoneval.errors import unknown_name
from phoneval.scoring.counts import percent
from phoneval.scoring.intervals import resampled_sums
from phoneval.scoring.tally import NO_VALUE, Columns

MEASURES = ("overcorrection", "accuracy", "faithfulness", "contrast", "as_heard")
_USUAL_GROUPS = ("l1", "language", "dialect", "gender", "sex", "age")
_MOST_NUMBERS_UNBANDED = 8
_NUMBERED_CATEGORIES = ("speaker", "l1", "language", "dialect")

Groups = Mapping[str, Mapping[str, Sequence[int]]]
"""For each column and each group in it, the positions of its utterances."""


def find_groups(ids: Sequence[str], columns: Columns, by: Sequence[str]) -> Groups:
    """Unless `by` names them, the usual columns that tell speakers apart."""
    known = {name.casefold(): name for name in columns}
    groups = {}
    for wanted in by or [name for name in _USUAL_GROUPS if name in known]:
        if (column := known.get(wanted.casefold())) is None:
            raise unknown_name("column", wanted, columns or ["(the utterances have none)"])
        written = [columns[column].get(id_) for id_ in ids]
        members = _members(
            [NO_VALUE if each in (None, "") else str(each) for each in written], column
        )
        if by or len(members) > 1:
            groups[column] = members
    return groups


def _members(values: Sequence[str], column: str) -> dict[str, list[int]]:
    numbers = {value: _number(value) for value in set(values) - {NO_VALUE}}
    names = {value: value for value in sorted({*values})}
    is_numeric = all(map(math.isfinite, numbers.values()))
    if (
        is_numeric
        and column.casefold() not in _NUMBERED_CATEGORIES
        and len(numbers) > _MOST_NUMBERS_UNBANDED
    ):
        names = _quartile_bands(numbers, values) | {NO_VALUE: NO_VALUE}
    members: dict[str, list[int]] = {name: [] for name in names.values()}
    for position, value in enumerate(values):
        members[names[value]].append(position)
    return {name: positions for name, positions in members.items() if positions}


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _quartile_bands(numbers: Mapping[str, float], values: Sequence[str]) -> dict[str, str]:
    edges = np.quantile([numbers[each] for each in values if each in numbers], [0.25, 0.5, 0.75])
    bands = defaultdict(list)
    for value in sorted(numbers, key=numbers.__getitem__):
        bands[np.searchsorted(edges, numbers[value])].append(value)
    return {
        value: f"{band[0]} to {band[-1]}" if band[1:] else value
        for band in bands.values()
        for value in band
    }


def measure(
    slots: Sequence[Sequence[Slot]], speakers: Sequence[str | None], groups: Groups, by_ear: bool
) -> dict[str, Any]:
    def rates(
        counts: NDArray[np.int64], among: Sequence[int] = range(len(slots))
    ) -> dict[str, Any]:
        return _rates(counts[list(among)], [speakers[position] for position in among], by_ear)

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


def _rates(
    counts: NDArray[np.int64], speakers: Sequence[str | None], by_ear: bool
) -> dict[str, Any]:
    departures, overcorrected, as_heard, as_dictionary, accurate = counts.sum(axis=0).tolist()
    unit, units = resampling_units(speakers)
    sums = resampled_sums(counts, units).T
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
            "unit": unit,
        },
    }
