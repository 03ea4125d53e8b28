"""What one way of probing made of the test clips."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from phoneval.probes.metrics import Array
from phoneval.records import Prediction


@dataclass(frozen=True)
class Answers:
    predicted: Sequence[Array]
    """For each seed, a label for every test clip. `Target.invalid` stands where there was none."""
    outcomes: Sequence[str]
    """For each test clip, `ok` or why it has no answer."""
    details: Sequence[Mapping[str, Any]]
    """For each test clip, more keys of its row."""
    lengths: Array
    """For every clip of the problem, the length that this way of probing can see."""
    failed: Mapping[str, str]
    """The clips of any split on which the system failed, and why."""
    summary: Mapping[str, Any] = field(default_factory=dict)


def failures(predictions: Mapping[str, Prediction]) -> dict[str, str]:
    return {
        name: each.error or "" for name, each in predictions.items() if each.outcome == "failed"
    }
