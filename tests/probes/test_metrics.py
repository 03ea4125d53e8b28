import math

import numpy as np
import pytest
from scipy.stats import kendalltau
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import haversine_distances

from phoneval.probes import metrics
from phoneval.probes.targets import Classes, Place, Scale

SEEDS = range(20)


def places(random, count):
    return np.stack([random.uniform(-90, 90, count), random.uniform(-180, 180, count)], axis=1)


@pytest.mark.parametrize("seed", SEEDS)
def test_macro_f1_is_scikit_learns(seed):
    truth, predicted = np.random.default_rng(seed).integers(12, size=(2, 15))
    expected = 100 * f1_score(truth, predicted, average="macro")
    assert metrics.macro_f1(truth, predicted) == pytest.approx(expected)


def test_an_invalid_class_is_wrong_and_is_no_class_of_its_own():
    target = Classes(["a", "b"])
    predicted = np.array([0, target.invalid, 1, 1])
    assert target.score(np.array([0, 0, 1, 1]), predicted) == pytest.approx(100 * (2 / 3 + 1) / 2)


@pytest.mark.parametrize("seed", SEEDS)
def test_tau_is_scipys_tau_b(seed):
    random = np.random.default_rng(seed)
    first = random.integers(2 + seed, size=200) / 4
    second = np.rint(first * (-1) ** seed + random.normal(size=200))
    expected = 100 * kendalltau(first, second, variant="b").statistic
    assert metrics.kendall_tau(first, second) == pytest.approx(expected)


def test_tau_of_a_constant_is_zero():
    assert metrics.kendall_tau([1, 2, 3], [5, 5, 5]) == metrics.kendall_tau([5, 5], [1, 2]) == 0


def test_scores_are_rounded_half_to_even_and_clamped():
    outputs = np.array([[-3.0], [0.5], [1.5], [2.5], [99.0]])
    assert Scale(0, 10, True, 7).decode(outputs).tolist() == [0, 0, 2, 2, 10]


def test_distances_are_scikit_learns():
    truth, predicted = (places(np.random.default_rng(seed), 50) for seed in (1, 2))
    expected = 6378.1 * haversine_distances(np.radians(truth), np.radians(predicted)).diagonal()
    np.testing.assert_allclose(metrics.kilometres(truth, predicted), expected)


def test_a_perfect_output_in_single_precision_is_within_two_metres():
    truth = places(np.random.default_rng(0), 50)
    assert metrics.kilometres(truth, Place().decode(Place().encode(truth))).max() < 0.002


def test_hits_count_distinct_places_by_nearness(monkeypatch):
    monkeypatch.setattr(metrics, "_PAIRS_AT_ONCE", 100)
    random = np.random.default_rng(0)
    towns = places(random, 20)
    home = np.arange(200) % 20
    predicted = places(random, 200)
    nearest = haversine_distances(np.radians(predicted), np.radians(towns)).argsort(axis=1)
    measures = Place().measures(towns[home], predicted)
    for k in (1, 5, 10):
        hits = (nearest[:, :k] == home[:, None]).any(axis=1)
        assert measures[f"hit@{k}"] == pytest.approx(100 * hits.mean())


def test_an_invalid_place_misses_every_hit_and_is_left_out_of_km():
    truth = np.array([[0.0, 0.0], [0.0, 90.0]])
    measures = Place().measures(truth, np.array([[0.0, 1.0], Place().invalid]))
    degree = pytest.approx(6378.1 * math.pi / 180)
    assert measures == {"hit@1": 50, "hit@5": 50, "hit@10": 50, "km": degree}
    assert Place().measures(truth, np.array([Place().invalid] * 2))["km"] is None
