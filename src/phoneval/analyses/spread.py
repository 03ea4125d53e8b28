"""How a run's answers are spread, beside how the true labels are."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any

import numpy as np

from phoneval.analyses.places import cluster, is_within
from phoneval.analyses.probe_results import as_places
from phoneval.analyses.result import Record
from phoneval.probes.metrics import Array
from phoneval.scoring.counts import percent

LARGEST_CLUSTERS = 3
_CLUSTERS_LISTED = 10
_MOST_LEVELS = 12
_BANDS = 10


def label_spread(rows: Sequence[Record], classes: Sequence[str] | None) -> dict[str, Any]:
    """For classes, or for a scale if there are none. The confusions are summed over seeds."""
    truth = [row["truth"] for row in rows]
    answers = [row["predictions"] for row in rows]
    seen = sorted({*truth, *(each for row in answers for each in row if each is not None)})
    labels, numbers = _levels(seen) if classes is None else _numbered([*classes, *seen])
    true = np.array([numbers[each] for each in truth])
    predicted = np.array([[numbers.get(each, -1) for each in row] for row in answers])
    confusion = np.zeros((len(labels), len(labels) + 1), int)
    np.add.at(confusion, (true[:, None], predicted), 1)
    valid = confusion[:, :-1]
    shares = [
        _share(label, percent(said, confusion.sum()), percent(written, valid.sum()))
        for label, said, written in zip(labels, confusion.sum(1), valid.sum(0), strict=True)
    ]
    return {
        **_collapse(true, predicted, shares),
        "confusion": {"labels": labels, "counts": confusion.tolist()},
        "clusters": None,
    }


def _numbered(labels: Sequence[Any]) -> tuple[list[Any], dict[Any, int]]:
    distinct = list(dict.fromkeys(labels))
    return distinct, {label: number for number, label in enumerate(distinct)}


def _levels(scores: Sequence[float]) -> tuple[list[Any], dict[Any, int]]:
    if len(scores) <= _MOST_LEVELS:
        return _numbered(scores)
    edges = np.linspace(scores[0], scores[-1], _BANDS + 1)
    labels = [f"{low:g} to {high:g}" for low, high in pairwise(edges)]
    bands = np.searchsorted(edges[1:-1], scores, side="right").tolist()
    return labels, dict(zip(scores, bands, strict=True))


def place_spread(rows: Sequence[Record], radius_km: float) -> dict[str, Any]:
    """Clusters stand for classes. A cluster's true share is that of the places within its reach."""
    truth = as_places([row["truth"] for row in rows])
    answers = as_places([each for row in rows for each in row["predictions"]])
    valid = np.isfinite(answers[:, 0])
    true, predicted = cluster(truth, radius_km)[1], np.full(len(answers), -1)
    centres, predicted[valid] = cluster(answers[valid], radius_km)
    sizes = np.bincount(predicted[valid])
    shares = [
        _share(
            centres[number].tolist(),
            100 * is_within(truth, centres[[number]], radius_km).mean(),
            percent(sizes[number], sizes.sum()),
        )
        for number in np.argsort(-sizes, kind="stable")[:_CLUSTERS_LISTED]
    ]
    return {
        **_collapse(true, predicted.reshape(len(rows), -1), shares),
        "confusion": None,
        "clusters": {
            "radius_km": radius_km,
            "largest": LARGEST_CLUSTERS,
            "predicted_share": _in_largest(sizes),
            "true_share": _in_largest(np.bincount(true)),
        },
    }


def _in_largest(sizes: Array) -> float | None:
    return percent(int(np.sort(sizes)[-LARGEST_CLUSTERS:].sum()), int(sizes.sum()))


def _share(label: Any, true: float | None, predicted: float | None) -> Record:
    return {
        "label": label,
        "true_share": float(true or 0),
        "predicted_share": None if predicted is None else float(predicted),
    }


def _collapse(true: Array, predicted: Array, shares: Sequence[Record]) -> dict[str, Any]:
    """`predicted` has a column a seed. Pooled, seeds that are each stuck would look varied."""
    entropies = [_entropy(seed[seed >= 0]) for seed in predicted.T if (seed >= 0).any()]
    entropy, true_entropy = fmean(entropies) if entropies else None, _entropy(true)
    excess = [(each["predicted_share"] or 0) - each["true_share"] for each in shares]
    most = max(excess, default=0)
    return {
        "entropy": entropy,
        "true_entropy": true_entropy,
        "collapsed": entropy < true_entropy / 2 if entropy is not None and true_entropy else None,
        "most_overpredicted": shares[excess.index(most)] if most > 1e-9 else None,
        "shares": shares,
    }


def _entropy(labels: Array) -> float:
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return float(shares @ np.log2(1 / shares))
