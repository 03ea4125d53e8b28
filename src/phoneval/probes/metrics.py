"""The downstream metrics. All but distances are in percent."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]

EARTH_RADIUS_KM = 6378.1
_PAIRS_AT_ONCE = 2**20
_SAME_DISTANCE = 1e-14


def macro_f1(truth: Array, predicted: Array) -> float:
    """Average F1 over the class numbers on either side. A negative prediction is no class."""
    size = int(max(truth.max(), predicted.max())) + 1
    right = np.bincount(truth[truth == predicted], minlength=size)
    sizes = np.bincount(np.concatenate([truth, predicted[predicted >= 0]]), minlength=size)
    return 100 * float(np.mean(2 * right[sizes > 0] / sizes[sizes > 0]))


def kendall_tau(first: ArrayLike, second: ArrayLike) -> float:
    """Kendall's tau-b, or 0 if either side is constant."""
    row_values, rows = np.unique(first, return_inverse=True)
    column_values, columns = np.unique(second, return_inverse=True)
    height, width = len(row_values), len(column_values)
    if min(height, width) < 2:
        return 0.0
    table = np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)
    above = table.cumsum(axis=0) - table
    above_left = above.cumsum(axis=1) - above
    above_right = above.sum(axis=1, keepdims=True) - above_left - above
    agreement = int((table * (above_left - above_right)).sum())
    untied = [(len(rows) ** 2 - int((table.sum(axis=axis) ** 2).sum())) // 2 for axis in (0, 1)]
    return 100 * agreement / math.sqrt(untied[0] * untied[1])


def directions(places: Array) -> Array:
    """Unit vectors from the Earth's centre, for (latitude, longitude) rows in degrees."""
    latitude, longitude = np.radians(places, dtype=np.float64).T
    radius = np.cos(latitude)
    return np.stack([radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)], 1)


def coordinates(vectors: Array) -> Array:
    """The (latitude, longitude) in degrees at which each vector points."""
    x, y, z = vectors.astype(np.float64).T
    places: Array = np.stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)], axis=1)
    return places * (180 / np.pi)


def kilometres(truth: Array, predicted: Array) -> Array:
    """Great-circle distances. Unlike arccos, arctan2 stays exact for places close together."""
    first, second = directions(truth), directions(predicted)
    sine = np.linalg.norm(np.cross(first, second), axis=1)
    distances: Array = EARTH_RADIUS_KM * np.arctan2(sine, (first * second).sum(axis=1))
    return distances


def place_ranks(truth: Array, predicted: Array) -> Array:
    """Each true place's rank, from 1, among the distinct true places by nearness to the guess.

    Of places equally near, the first in coordinate order wins. A guess of NaN ranks infinitely low.
    """
    places, own = np.unique(truth, axis=0, return_inverse=True)
    candidates, guesses, own = directions(places), directions(predicted), own.reshape(-1, 1)
    ranks = np.empty(len(truth))
    step = max(1, _PAIRS_AT_ONCE // len(places))
    for start in range(0, len(truth), step):
        part = slice(start, start + step)
        nearness = guesses[part] @ candidates.T
        lead = nearness - np.take_along_axis(nearness, own[part], axis=1)
        tied_before = (np.abs(lead) <= _SAME_DISTANCE) & (np.arange(len(places)) < own[part])
        ranks[part] = 1 + ((lead > _SAME_DISTANCE) | tied_before).sum(axis=1)
    ranks[np.isnan(predicted).any(axis=1)] = np.inf
    return ranks
