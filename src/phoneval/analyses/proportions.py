"""Intervals for shares of counted phones."""

import math

import numpy as np
from numpy.typing import NDArray

from phoneval.scoring.intervals import middle_95

_Z = 1.959964


def shares(parts: NDArray[np.float64], wholes: NDArray[np.float64]) -> NDArray[np.float64]:
    """In percent, and NaN where the whole is 0."""
    return 100 * parts / np.where(wholes > 0, wholes, np.nan)


def share_interval(resampled: NDArray[np.float64], part: float, whole: float) -> list[float] | None:
    """The bootstrap's 95% interval, widened to Wilson's: 3 of 3 always resamples to 100%."""
    if not whole:
        return None
    ends = [*_wilson(part, whole), *(middle_95(resampled) or [])]
    return [max(min(ends), 0.0), min(max(ends), 100.0)]


def difference_interval(
    resampled: NDArray[np.float64], first: tuple[int, int], second: tuple[int, int]
) -> list[float] | None:
    """For one (part, whole) less another: the bootstrap's interval, widened to Newcombe's."""
    if not (first[1] and second[1]):
        return None
    (low, share, high), (other_low, other, other_high) = _wilson(*first), _wilson(*second)
    ends = [
        share - other - math.hypot(share - low, other_high - other),
        share - other + math.hypot(high - share, other - other_low),
        *(middle_95(resampled) or []),
    ]
    return [max(min(ends), -100.0), min(max(ends), 100.0)]


def _wilson(part: float, whole: float) -> tuple[float, float, float]:
    """The share, between the ends of its interval."""
    centre = (part + _Z**2 / 2) / (whole + _Z**2)
    reach = _Z * math.sqrt(part * (whole - part) / whole + _Z**2 / 4) / (whole + _Z**2)
    return 100 * (centre - reach), 100 * part / whole, 100 * (centre + reach)
