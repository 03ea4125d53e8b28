"""Scoring a probe's answers, beside its controls."""

from collections.abc import Iterator, Sequence
from statistics import fmean, stdev
from typing import Any

import numpy as np

from phoneval.probes.answers import Answers
from phoneval.probes.controls import Resampling, control_answers
from phoneval.probes.metrics import Array
from phoneval.probes.problem import Problem

_TAILS = (2.5, 97.5)


def summarise(problem: Problem, answers: Answers) -> dict[str, Any]:
    target = problem.target
    scores = [target.score(problem.truth, each) for each in answers.predicted]
    controls = control_answers(problem, answers.lengths)
    controlled = {name: _measures(problem, sets) for name, sets in controls.items()}
    baselines = {name: measures[target.metric] for name, measures in controlled.items()}

    resampling = Resampling(problem)
    resampled = resampling.scores(answers.predicted)
    flags = dict(problem.flags)
    for name, what in (("length", "Length alone"), ("chance", "Chance")):
        if np.percentile(resampled - resampling.scores(controls[name]), _TAILS[0]) <= 0:
            flags[name] = f"{what} scores {baselines[name]:.1f}, and this is not clearly better."
    if answers.failed:
        flags["failed"] = (
            f"The system failed on {len(answers.failed):,} of the clips. Those of the test split "
            "count as invalid answers. Run the command again to retry them."
        )
    return {
        "metric": target.metric,
        "mean": fmean(scores),
        "sd": stdev(scores) if len(scores) > 1 else None,
        "seeds": scores,
        "interval": {
            target.metric: np.percentile(resampled, _TAILS).tolist(),
            "unit": resampling.unit,
        },
        "baselines": baselines,
        "measures": {"probe": _measures(problem, answers.predicted), **controlled},
        "invalid_rate": 100 * fmean(outcome != "ok" for outcome in answers.outcomes),
        "flags": flags,
        "failed": dict(answers.failed),
        "target": target.name,
        "classes": getattr(target, "classes", None),
        "clips": {name: len(part) for name, part in problem.parts._asdict().items()},
        **answers.summary,
    }


def rows(problem: Problem, answers: Answers) -> Iterator[dict[str, Any]]:
    shown, truth = problem.target.shown, problem.truth
    for clip, utterance in enumerate(problem.test):
        yield {
            "id": utterance.id,
            "truth": shown(truth[clip]),
            "predictions": [shown(each[clip]) for each in answers.predicted],
            "outcome": answers.outcomes[clip],
            "speaker": utterance.speaker,
            "language": utterance.language,
            **answers.details[clip],
        }


def _measures(problem: Problem, sets: Sequence[Array]) -> dict[str, float | None]:
    """Each measure's mean over the sets of answers in which it is defined."""
    measured = [problem.target.measures(problem.truth, each) for each in sets]
    defined = {
        name: [value for each in measured if (value := each[name]) is not None]
        for name in measured[0]
    }
    return {name: fmean(values) if values else None for name, values in defined.items()}
