"""Predicted places: their errors by true place, and their clusters."""

import math
from collections.abc import Sequence

import numpy as np

from phoneval.analyses.probe_results import as_places
from phoneval.analyses.result import Record
from phoneval.probes.metrics import EARTH_RADIUS_KM, Array, directions, kilometres, place_ranks
from phoneval.probes.targets import Place

_PAIRS_AT_ONCE = 2**22


def errors_by_place(rows: Sequence[Record]) -> list[Record]:
    """Over all seeds; the worst place first. An invalid answer is a miss with no distance."""
    truth = as_places([row["truth"] for row in rows for _ in row["predictions"]])
    predicted = as_places([each for row in rows for each in row["predictions"]])
    distances, hits = kilometres(truth, predicted), place_ranks(truth, predicted) == 1
    places, owners = np.unique(truth, axis=0, return_inverse=True)
    errors = []
    for number, place in enumerate(places):
        here = owners.ravel() == number
        valid = here & np.isfinite(distances)
        errors.append(
            {
                "place": place.tolist(),
                "clips": int(here.sum()) // len(rows[0]["predictions"]),
                "mean_km": float(distances[valid].mean()) if valid.any() else None,
                "median_km": float(np.median(distances[valid])) if valid.any() else None,
                "hit@1": 100 * float(hits[here].mean()),
                "predicted": Place().typical(predicted[valid]).tolist() if valid.any() else None,
            }
        )
    return sorted(errors, key=lambda each: -(each["mean_km"] or 0))


def is_within(places: Array, centres: Array, radius_km: float) -> Array:
    """A row for each place and a column for each centre."""
    least = math.cos(min(radius_km / EARTH_RADIUS_KM, math.pi)) - 1e-15
    return np.asarray(directions(places) @ directions(centres).T >= least)


def cluster(places: Array, radius_km: float) -> tuple[Array, Array]:
    """The centres, and each place's cluster. In order of crowding, a place that is still free
    becomes a centre, and takes all free places within the radius."""
    distinct, owners, counts = np.unique(places, axis=0, return_inverse=True, return_counts=True)
    blocks = np.array_split(distinct, len(distinct) ** 2 // _PAIRS_AT_ONCE + 1)
    crowding = np.concatenate([is_within(each, distinct, radius_km) @ counts for each in blocks])
    clusters = np.full(len(distinct), -1)
    centres: list[int] = []
    for centre in np.lexsort((-counts, -crowding)):
        if clusters[centre] < 0:
            free = np.flatnonzero(clusters < 0)
            near = is_within(distinct[free], distinct[[centre]], radius_km)[:, 0]
            clusters[[centre, *free[near]]] = len(centres)
            centres.append(centre)
    return distinct[centres], clusters[owners.ravel()]
