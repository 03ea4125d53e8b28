"""One figure of the leaderboard, and the aggregates of several."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from phoneval.probes.tasks import TASKS

MARKS = {
    "subset": ("*", "not the paper's full test set"),
    "settings": ("†", "not the paper's settings, splits or references"),
    "length": ("‡", "not clearly better than a control, such as length alone"),
    "failed": ("!", "the system failed on some clips"),
}
_MARK_OF_FLAG = {
    **{mark: mark for mark in MARKS},
    **dict.fromkeys(
        ("system", "replies", "convention", "corpus", "made_splits", "clip_split"), "settings"
    ),
    "chance": "length",
}


@dataclass(frozen=True, kw_only=True)
class Cell:
    value: float
    sd: float | None = None
    interval: Sequence[float] | None = None
    invalid_rate: float | None = None
    marks: Sequence[str] = ()
    flags: Mapping[str, str] = field(default_factory=dict)
    details: Mapping[str, object] = field(default_factory=dict)


def marks_of(flags: Mapping[str, str]) -> list[str]:
    found = {_MARK_OF_FLAG.get(code) for code in flags}
    return [mark for mark in MARKS if mark in found]


def group_weights(group: str) -> dict[str, float]:
    """Equal weights for a group's tasks. PI-drc has no representation probe, and is left out."""
    members = (task for task in TASKS.values() if task.group == group)
    return {task.name: 1.0 for task in members if task.metric != "inventory_f1"}


SCORE_WEIGHTS = {
    task.name: math.log(task.test_size)
    for task in TASKS.values()
    if task.group in ("pathological", "second language") and task.test_size
}


def aggregate(cells: Mapping[str, Cell], weights: Mapping[str, float]) -> Cell | None:
    """The weighted mean, or None if any task is missing. Errors add as independent ones do."""
    if not weights.keys() <= cells.keys():
        return None
    shares = [(weight / sum(weights.values()), cells[task]) for task, weight in weights.items()]
    value = sum(share * cell.value for share, cell in shares)
    sds = [share * cell.sd for share, cell in shares if cell.sd is not None]
    reaches = [
        [share * (end - cell.value) for end in cell.interval]
        for share, cell in shares
        if cell.interval
    ]
    interval = None
    if len(reaches) == len(shares):
        below, above = (math.hypot(*side) for side in zip(*reaches, strict=True))
        interval = [value - below, value + above]
    rates = [share * cell.invalid_rate for share, cell in shares if cell.invalid_rate is not None]
    return Cell(
        value=value,
        sd=math.hypot(*sds) if len(sds) == len(shares) else None,
        interval=interval,
        invalid_rate=sum(rates) if rates else None,
        marks=[
            mark
            for mark in MARKS
            if mark != "length" and any(mark in cell.marks for _, cell in shares)
        ],
    )
