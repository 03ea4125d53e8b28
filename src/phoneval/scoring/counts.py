"""Edit counts, which add, and the rates that follow from them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from phoneval.scoring.costs import FEATURE_UNIT

if TYPE_CHECKING:
    from phoneval.scoring.summary import CountsSummary

EDITS = ("substitutions", "deletions", "insertions")


def percent(part: float, whole: float) -> float | None:
    return 100 * part / whole if whole else None


@dataclass(frozen=True, slots=True)
class Counts:
    utterances: int = 0
    reference_phones: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0
    feature_cost: int | None = 0
    """The feature edit distance in 48ths; None under a convention with no features."""

    def __add__(self, other: Counts) -> Counts:
        costs = self.feature_cost, other.feature_cost
        return Counts(
            self.utterances + other.utterances,
            self.reference_phones + other.reference_phones,
            self.substitutions + other.substitutions,
            self.deletions + other.deletions,
            self.insertions + other.insertions,
            None if costs[0] is None or costs[1] is None else costs[0] + costs[1],
        )

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def per(self) -> float | None:
        return percent(self.errors, self.reference_phones)

    @property
    def pfer(self) -> float | None:
        if self.feature_cost is None:
            return None
        return percent(self.feature_cost, FEATURE_UNIT * self.reference_phones)

    def to_dict(self) -> CountsSummary:
        return {
            "per": self.per,
            "pfer": self.pfer,
            "utterances": self.utterances,
            "reference_phones": self.reference_phones,
            "errors": self.errors,
            "substitutions": self.substitutions,
            "deletions": self.deletions,
            "insertions": self.insertions,
            "feature_cost": self.feature_cost,
        }
