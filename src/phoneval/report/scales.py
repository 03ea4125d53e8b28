"""Axes for the page's charts."""

import math
from collections.abc import Iterable
from typing import NamedTuple

_MOST_STEPS = 6


class Scale(NamedTuple):
    ticks: list[float]

    def at(self, value: float, length: float = 100) -> float:
        """How far along an axis of this length a value lies."""
        return round(length * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def round_step(span: float) -> float:
    power = 10.0 ** math.floor(math.log10(span / _MOST_STEPS))
    return next(n * power for n in (1, 2, 5, 10, 20) if n * power * _MOST_STEPS >= span)


def scale_for(values: Iterable[float | None]) -> Scale:
    """Round ticks that cover the values and zero."""
    known = [0, *(value for value in values if value is not None)]
    low, high = min(known), max(known)
    if low == high:
        high = 1
    step = round_step(high - low)
    steps = range(math.floor(low / step), math.ceil(high / step) + 1)
    return Scale([round(number * step, 10) for number in steps])
