"""The seeded bootstrap."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phoneval.errors import InputError

RESAMPLES = 1000
# More units than this are dealt at random into this many bundles, which are resampled instead.
# The variance is the same, and the time no longer grows with the corpus.
_MOST_UNITS = 10_000


def group_sums(counts: NDArray[Any], groups: Sequence[Hashable]) -> tuple[list[Any], NDArray[Any]]:
    """Each distinct group, in order of appearance, and the sum of its rows."""
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    rows = np.fromiter(map(numbers.__getitem__, groups), np.intp, len(groups))
    sums = np.zeros((len(numbers), counts.shape[1]), counts.dtype)
    np.add.at(sums, rows, counts)
    return list(numbers), sums


def resampled_sums(
    counts: ArrayLike,
    groups: Sequence[Hashable] | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> NDArray[np.float64]:
    """Column sums of `resamples` bootstrap samples of the rows, or of whole groups of rows."""
    if resamples < 1 or not 0 <= seed < 2**32:
        raise InputError("resamples must be at least 1, and the seed from 0 to 4294967295")
    units = np.asarray(counts, np.float64)
    if groups is not None:
        units = group_sums(units, groups)[1]
    # NumPy keeps this generator's stream fixed, so a published interval can be reproduced.
    random = np.random.RandomState(seed)
    if len(units) > _MOST_UNITS:
        units = group_sums(units, (random.permutation(len(units)) % _MOST_UNITS).tolist())[1]
    size = len(units)
    return np.array(
        [
            np.bincount(random.randint(size, size=size), minlength=size) @ units
            for _ in range(resamples)
        ]
    )


def middle_95(samples: NDArray[np.float64]) -> list[float] | None:
    """The percentile interval of the samples that are defined."""
    defined = samples[np.isfinite(samples)]
    return np.percentile(defined, [2.5, 97.5]).tolist() if len(defined) else None
