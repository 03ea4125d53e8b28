"""From values to positions along an axis, and its ticks."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from phoneval.charts.panels import Axis

_MOST_STEPS = 5


class Scale(NamedTuple):
    low: float
    high: float
    ticks: Mapping[float, str]
    log: bool = False
    reverse: bool = False

    def at(self, value: float, start: float, end: float) -> float:
        """Where a value lies on an axis that is drawn from `start` to `end`."""
        low, here, high = (math.log(n) if self.log else n for n in (self.low, value, self.high))
        share = (here - low) / (high - low)
        return start + (end - start) * (1 - share if self.reverse else share)


def round_step(span: float) -> float:
    power = 10.0 ** math.floor(math.log10(span / _MOST_STEPS))
    return next(n * power for n in (1, 2, 5, 10, 20) if n * power * _MOST_STEPS >= span)


def scale_for(axis: Axis, values: Iterable[float]) -> Scale:
    """A scale that covers the values and the axis's own limits."""
    values = list(values)
    known = [n for n in (*values, *axis.ticks, axis.low, axis.high) if n is not None] or [0]
    low, high = min(known), max(known)
    is_log = axis.log and low > 0
    if low == high:
        low, high = (low / 2, high * 2) if is_log else (low, high + 1)
    if axis.ticks:
        ticks = list(axis.ticks)
    elif is_log:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        steps = (1, 2, 5) if len(powers) < _MOST_STEPS else (1,)
        ticks = [n * 10.0**p for p in powers for n in steps if low <= n * 10.0**p <= high]
        ticks = ticks if ticks[1:] else [low, high]
    else:
        step = round_step(high - low)
        if values and all(isinstance(n, int) for n in values):
            step = max(step, 1)
        first, last = math.floor(round(low / step, 9)), math.ceil(round(high / step, 9))
        ticks = [round(number * step, 10) for number in range(first, last + 1)]
        low, high = ticks[0], ticks[-1]
    return Scale(low, high, {tick: _tick_text(tick) for tick in ticks}, is_log, axis.reverse)


def _tick_text(value: float) -> str:
    return format(value, ",.0f" if abs(value) >= 100 else ".3g").replace("-", "−")
