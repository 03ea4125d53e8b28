"""What can be scored without listening: by chance, by one answer for all, and by length."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from phoneval.probes.metrics import Array
from phoneval.probes.problem import Problem

_CHANCE_SEEDS = range(24, 29)
_BANDS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 64)
_RESAMPLES = 500
_FEWEST_SPEAKERS = 20


def control_answers(problem: Problem, lengths: Array) -> dict[str, list[Array]]:
    """Each control's answers for the test clips: one set, or one a seed."""
    target, training = problem.target, problem.labels[problem.parts.train]
    count = len(problem.parts.test)
    distinct, counts = np.unique(training, axis=0, return_counts=True)
    return {
        "chance": [
            target.guess(training, count, np.random.default_rng(seed)) for seed in _CHANCE_SEEDS
        ],
        "majority": [distinct[np.full(count, counts.argmax())]],
        "length": [_from_length(problem, lengths)],
    }


def _from_length(problem: Problem, lengths: Array) -> Array:
    """Give each band of length its typical label. Validation chooses how many bands."""
    train, validation, test = problem.parts
    candidates = [_by_band(problem, lengths, train, bands) for bands in _BANDS]
    best = max(
        candidates,
        key=lambda answers: problem.target.score(problem.labels[validation], answers[validation]),
    )
    return np.asarray(best[test])


def _by_band(problem: Problem, lengths: Array, train: Array, bands: int) -> Array:
    # Each edge is a training clip's length and ends its band, so no band is empty.
    edges = np.unique(np.quantile(lengths[train], np.arange(1, bands + 1) / bands, method="lower"))
    band = np.searchsorted(edges[:-1], lengths)
    members = (problem.labels[train[band[train] == each]] for each in range(len(edges)))
    return np.asarray(np.array([problem.target.typical(labels) for labels in members])[band])


class Resampling:
    """Scores on the same resamples of the test set, so that differences are paired.

    Speakers are resampled whole where that is possible: with few, classes would drop out.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        speakers = [each.speaker for each in problem.test]
        self.unit = "speaker" if _enough(speakers) else "clip"
        names = speakers if self.unit == "speaker" else range(len(speakers))
        self._groups = np.unique(np.array(names), return_inverse=True)[1]

    def scores(self, answers: Sequence[Array]) -> Array:
        """The mean score of `answers` on each resample."""
        scorers = [self._problem.target.scorer(self._problem.truth, each) for each in answers]
        return np.array([fmean(score(clips) for score in scorers) for clips in self._resamples()])

    def _resamples(self) -> Iterator[Array]:
        random, count = np.random.default_rng(0), self._groups.max() + 1
        for _ in range(_RESAMPLES):
            times = np.bincount(random.integers(count, size=count), minlength=count)
            yield np.repeat(np.arange(len(self._groups)), times[self._groups])


def _enough(speakers: Sequence[str | None]) -> bool:
    return all(speakers) and len(Counter(speakers)) >= _FEWEST_SPEAKERS
