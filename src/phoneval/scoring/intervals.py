"""The seeded bootstrap, for any statistic of counts by utterance, and tests that follow from it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phoneval.columns import Columns, Grouping, Positions, Units
from phoneval.errors import InputError, counted

RESAMPLES = 1000
FEWEST_UNITS = 10
"""Below this, no interval can be trusted to cover the truth 95% of the time."""
ENOUGH_UNITS = 30
"""Below this, the plain bootstrap is too narrow, and `estimate` widens it."""

# More units than this are put at random into this many bundles, which are resampled instead.
# The variance is the same, and the time no longer grows with the corpus.
_MOST_UNITS = 10_000
_MOST_UNITS_IN_A_GROUP = 1_000
_DRAWS_AT_ONCE = 50_000
Z_95 = 1.959963984540054
"""The standard deviations on each side of a normal 95% interval."""

Floats = NDArray[np.float64]
Statistic = Callable[[Floats], Floats]
"""From summed counts, with a row for each sample, to a value for each sample."""


@dataclass(frozen=True)
class BootstrapEstimate:
    """A statistic of the whole data, and its values on the bootstrap samples."""

    value: float | None
    samples: Floats
    """Only those that are defined. There are none if there was only one unit."""
    units: int

    @property
    def interval(self) -> list[float] | None:
        return middle_95(self.samples)

    @property
    def significant(self) -> bool:
        """Whether the interval excludes 0."""
        interval = self.interval
        return interval is not None and (interval[0] > 0 or interval[1] < 0)

    @property
    def p(self) -> float | None:
        """Two-sided, against 0: the share of the samples on the far side."""
        if not len(self.samples):
            return None
        tail = min(int((self.samples <= 0).sum()), int((self.samples >= 0).sum()))
        return min(1.0, 2 * (tail + 1) / (len(self.samples) + 1))

    @property
    def student_p(self) -> float | None:
        """As `p`, from Student's t. It is not limited by the number of samples."""
        if self.value is None or not len(self.samples):
            return None
        error = float(self.samples.std()) * math.sqrt(self.units / (self.units - 1))
        if self.units < ENOUGH_UNITS:
            error /= _widening(self.units)
        if error < 1e-9:  # Every unit gives the same value, so only its sign can be tested.
            return 1.0 if abs(self.value) < 1e-9 else 2.0 ** (1 - self.units)
        return _student_p(self.value / error, min(self.units, _MOST_UNITS) - 1)


@dataclass(frozen=True)
class Resampler:
    """Draws whole units with replacement. Equal resamplers draw the same, so results are paired."""

    units: Units
    resamples: int = RESAMPLES
    seed: int = 0
    bundles: int = _MOST_UNITS

    def __post_init__(self) -> None:
        if self.resamples < 1 or not 0 <= self.seed < 2**32:
            raise InputError("resamples must be at least 1, and the seed from 0 to 4294967295")

    def select(self, positions: Sequence[int] | Positions) -> Resampler:
        """For some of the rows, such as one group."""
        return replace(self, units=self.units.select(positions), bundles=_MOST_UNITS_IN_A_GROUP)

    @property
    def too_few(self) -> str | None:
        """Why its intervals cannot be trusted, if they cannot."""
        if self.units.count >= FEWEST_UNITS:
            return None
        return (
            f"only {counted(self.units.count, self.units.name)} to resample, and a 95% interval "
            f"needs {FEWEST_UNITS}"
        )

    def _draws(self) -> tuple[Positions, Iterator[NDArray[np.int64]]]:
        """Each row's unit, and blocks of samples that say how often each unit was drawn."""
        # NumPy keeps this generator's stream fixed, so a published interval can be reproduced.
        random = np.random.RandomState(self.seed)
        index, size = self.units.index, self.units.count
        if size > self.bundles:
            bundles = Units("bundle", random.permutation(size) % self.bundles)
            index, size = bundles.select(np.arange(size)).index[index], self.bundles

        def blocks() -> Iterator[NDArray[np.int64]]:
            step = _DRAWS_AT_ONCE // size
            for done in range(0, self.resamples, step):
                rows = min(step, self.resamples - done)
                drawn = random.randint(size, size=(rows, size)) + size * np.arange(rows)[:, None]
                yield np.bincount(drawn.ravel(), minlength=rows * size).reshape(rows, size)

        return index, blocks()

    def sums(self, counts: ArrayLike) -> Floats:
        """The column sums of `counts`, which has a row for each utterance, in each sample."""
        index, blocks = self._draws()
        by_unit = np.column_stack([np.bincount(index, each) for each in np.asarray(counts).T])
        return np.vstack([block.astype(np.float64) @ by_unit for block in blocks])

    def positions(self) -> Iterator[Positions]:
        """The rows of each sample, for a statistic that sums cannot give."""
        index, blocks = self._draws()
        for block in blocks:
            for times in block:
                yield np.repeat(np.arange(len(index)), times[index])

    def estimate(self, counts: ArrayLike, statistic: Statistic) -> BootstrapEstimate:
        """`statistic` of the summed `counts`, with samples that allow for few units."""
        return self.estimates(counts, [statistic])[0]

    def estimates(
        self, counts: ArrayLike, statistics: Sequence[Statistic]
    ) -> list[BootstrapEstimate]:
        """As `estimate`, for several statistics of the same samples."""
        rows, units = np.asarray(counts), self.units.count
        sums = np.vstack([rows.sum(axis=0), self.sums(rows)])
        found = []
        for statistic in statistics:
            with np.errstate(divide="ignore", invalid="ignore"):
                values = np.asarray(statistic(sums), np.float64)
            value, samples = float(values[0]), values[1:][np.isfinite(values[1:])]
            if units < 2 or not math.isfinite(value):
                samples = samples[:0]
            elif units < ENOUGH_UNITS:
                samples = value + (samples - value) * _widening(units)
            found.append(BootstrapEstimate(value if math.isfinite(value) else None, samples, units))
        return found


@dataclass(frozen=True, kw_only=True)
class Bootstrap:
    """A user's choices for intervals."""

    resample_by: str | None = None
    resamples: int = RESAMPLES
    seed: int = 0

    def resampler(self, columns: Columns, within: Grouping | None = None) -> Resampler:
        units = columns.units(self.resample_by, within=within)
        return Resampler(units, self.resamples, self.seed)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p values, which allow for the number of tests."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return list(map(float, adjusted))


def middle_95(samples: Floats) -> list[float] | None:
    """The percentile interval of the samples that are defined."""
    ordered = np.sort(samples[np.isfinite(samples)])
    if not len(ordered):
        return None
    # As `np.percentile`, which imports `numpy.ma` and so adds 5% to the start-up of `score`.
    ranks = np.arange(len(ordered))
    ends: list[float] = np.interp(np.array([0.025, 0.975]) * ranks[-1], ranks, ordered).tolist()
    return ends


@cache
def _widening(units: int) -> float:
    """A bootstrap divides the variance by n, not n - 1, and has normal tails, not Student's."""
    low, high = Z_95, 13.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if _student_p(middle, units - 1) > 0.05 else (low, middle)
    return low / Z_95 * math.sqrt(units / (units - 1))


def _student_p(t: float, freedom: int) -> float:
    """The two tails of Student's t. SciPy has it, but would triple the time that `score` takes."""
    angle, odd = math.atan(abs(t) / math.sqrt(freedom)), freedom % 2
    steps = np.arange(1 + odd, freedom - 2, 2)
    series = 1 + float(np.cumprod(steps / (steps + 1) * math.cos(angle) ** 2).sum())
    if not odd:
        return max(0.0, 1 - math.sin(angle) * series)
    inside = angle + math.sin(angle) * math.cos(angle) * series * (freedom > 1)
    return max(0.0, 1 - 2 / math.pi * inside)
