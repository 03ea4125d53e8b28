"""Counts for each utterance, and all that follows from counts alone: totals, groups, intervals."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phoneval.errors import InputError, unknown_name
from phoneval.records import Provenance
from phoneval.scoring.costs import FEATURE_UNIT
from phoneval.scoring.counts import Counts
from phoneval.scoring.intervals import RESAMPLES, group_sums, middle_95, resampled_sums

METRICS = ("per", "pfer")
COUNT_NAMES = tuple(field.name for field in fields(Counts))
NO_VALUE = "(none)"
COLUMN_ALIASES = {
    **dict.fromkeys(("spk", "speaker_id", "speaker id"), "speaker"),
    **dict.fromkeys(("lang", "language_id", "language id"), "language"),
}

Columns = Mapping[str, Mapping[str, Any]]
"""What is known of the utterances: for each column, a value by id."""


class Tally:
    def __init__(
        self,
        ids: Sequence[str],
        references: Sequence[str],
        matrix: NDArray[np.int64],
        *,
        signature: str,
        has_features: bool,
        columns: Columns,
        provenance: Provenance | None = None,
    ) -> None:
        """`matrix` has a row for each utterance and a column for each of COUNT_NAMES."""
        self.ids = ids
        self.references = references
        self.matrix = matrix
        self.signature = signature
        self.has_features = has_features
        self.columns = columns
        self.provenance = provenance or Provenance()
        self.totals = totals = self._counts(matrix.sum(axis=0).tolist())
        self.per = totals.per
        self.pfer = totals.pfer
        self.utterances = totals.utterances
        self.reference_phones = totals.reference_phones
        self.errors = totals.errors
        self.substitutions = totals.substitutions
        self.deletions = totals.deletions
        self.insertions = totals.insertions

    def _counts(self, row: list[Any]) -> Counts:
        return Counts(*(row if self.has_features else [*row[:-1], None]))

    @cached_property
    def per_utterance(self) -> dict[str, Counts]:
        return dict(zip(self.ids, map(self._counts, self.matrix.tolist()), strict=True))

    @cached_property
    def positions(self) -> dict[str, int]:
        return {id_: position for position, id_ in enumerate(self.ids)}

    def column_named(self, written: str) -> str:
        """The column that a user means, whatever its case or usual short form."""
        lowered = " ".join(written.lower().split())
        for name in (written, lowered, COLUMN_ALIASES.get(lowered, lowered)):
            if name in self.columns:
                return name
        if not self.columns:
            raise InputError(
                f"there is no column {written!r}, since only transcripts were given. Add "
                "--metadata FILE, or `columns` in Python."
            )
        raise unknown_name("column", written, self.columns)

    def _values(self, column: str) -> list[str]:
        values = map(self.columns[self.column_named(column)].get, self.ids)
        return [NO_VALUE if value is None or value == "" else str(value) for value in values]

    def by(self, column: str) -> dict[str, Counts]:
        """Pooled counts for each value of a column."""
        names, sums = group_sums(self.matrix, self._values(column))
        return dict(sorted(zip(names, map(self._counts, sums.tolist()), strict=True)))

    def mean_over(self, column: str) -> dict[str, float | None]:
        """The unweighted mean of the groups' rates."""
        groups = self.by(column).values()
        means = {}
        for metric in METRICS:
            rates = [rate for group in groups if (rate := getattr(group, metric)) is not None]
            means[metric] = fmean(rates) if rates else None
        return means

    def resampling_units(self, by: str | None = None) -> tuple[str, list[Hashable] | None]:
        """What to resample: speakers, else languages, where there are several; else utterances."""
        known = [name for name in ("speaker", "language") if name in self.columns]
        for column in known if by is None else [] if by == "utterance" else [by]:
            values = self._values(column)
            if by or len(set(values) - {NO_VALUE}) > 1:
                return column, [n if name == NO_VALUE else name for n, name in enumerate(values)]
        return "utterance", None

    def interval(
        self, *, by: str | None = None, resamples: int = RESAMPLES, seed: int = 0
    ) -> dict[str, Any]:
        """95% bootstrap intervals. They are None where there is only one unit to resample."""
        unit, groups = self.resampling_units(by)
        units = self.utterances if groups is None else len(set(groups))
        samples = rates_of(resampled_sums(self.matrix, groups, resamples, seed))
        bounds = {
            metric: middle_95(samples[metric])
            if units > 1 and getattr(self, metric) is not None
            else None
            for metric in METRICS
        }
        return {**bounds, "unit": unit, "units": units, "resamples": resamples, "seed": seed}


def rates_of(sums: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
    """PER and PFER for each row of counts; not finite where a row has no reference phones."""
    _, phones, substitutions, deletions, insertions, feature_cost = sums.T
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "per": 100 * (substitutions + deletions + insertions) / phones,
            "pfer": 100 * feature_cost / (FEATURE_UNIT * phones),
        }
