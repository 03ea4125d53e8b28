"""The answer to one question about one system, in a sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Question = Literal["accurate", "listens", "useful", "robust", "agrees", "references"]
"""The first four are about a system, and open the report. The others are about transcripts."""

Answer = Literal["yes", "no", "cannot tell"]


@dataclass(frozen=True)
class Verdict:
    """It rests on an interval and a control, and its text gives both."""

    question: Question
    system: str
    answer: Answer
    """`yes` is always the good answer."""
    text: str
    """Plain words that name the system, and that can be read without the table."""


def is_above(interval: Sequence[float] | None, control: float = 0.0) -> Answer:
    """Whether a whole interval lies above a control, or at or below it."""
    if interval is None:
        return "cannot tell"
    low, high = interval
    return "yes" if low > control else "no" if high <= control else "cannot tell"


def with_interval(value: float, interval: Sequence[float] | None, unit: str = "%") -> str:
    """A figure as a verdict gives it: `5.4% (95% interval 2.9 to 8.4)`."""
    ends = f" (95% interval {interval[0]:.1f} to {interval[1]:.1f})" if interval else ""
    return f"{value:.1f}{unit}{ends}"
