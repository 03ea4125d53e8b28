"""Paired differences between scores of the same utterances."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phoneval.errors import InputError, some
from phoneval.phones.signature import Signature
from phoneval.scoring.intervals import RESAMPLES, Resampler, middle_95
from phoneval.scoring.notebook import data_frame
from phoneval.scoring.tally import METRICS, Tally, rate


@dataclass(frozen=True)
class Comparison:
    signature: str
    systems: dict[str, dict[str, Any]]
    """Each system's counts, rates and `interval`."""
    differences: list[dict[str, Any]]
    """For each pair `a`, `b` and each metric: b minus a, its `interval`, `p` and `significant`."""
    unit: str
    """What was resampled."""
    provenance: dict[str, str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def table(self) -> Iterator[dict[str, Any]]:
        """A flat row for each pair and metric, for a spreadsheet."""
        for pair, metric in product(self.differences, METRICS):
            test = pair[metric] or {}
            low, high = test.get("interval") or (None, None)
            yield {
                "a": pair["a"],
                "b": pair["b"],
                "metric": metric,
                "a_rate": self.systems[pair["a"]][metric],
                "b_rate": self.systems[pair["b"]][metric],
                "difference": test.get("difference"),
                "low": low,
                "high": high,
                "p": test.get("p"),
                "significant": test.get("significant"),
                "signature": self.signature,
            }

    def to_frame(self) -> Any:
        return data_frame(self.table())


def compare_scores(
    scores: Mapping[str, Tally],
    *,
    resample_by: str | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Comparison:
    """Compare every pair of named scores, all on the same bootstrap samples."""
    if len(scores) < 2:
        raise InputError("a comparison needs at least two systems: REF HYP_A HYP_B")
    (first_name, first), *others = scores.items()
    for name, other in others:
        _refuse_unlike(first_name, first, name, other)

    resampler = Resampler(first.columns.units(resample_by), resamples, seed)
    matrices = [each.matrix[[each.positions[id_] for id_ in first.ids]] for each in scores.values()]
    sums = np.hsplit(resampler.sums(np.hstack(matrices)), len(scores))
    samples = dict(zip(scores, sums, strict=True))
    has_spread = resampler.units.count > 1

    def difference(a: str, b: str, metric: str) -> dict[str, Any] | None:
        rates = getattr(scores[a], metric), getattr(scores[b], metric)
        if None in rates:
            return None
        with np.errstate(invalid="ignore"):
            spread = rate(metric, samples[b]) - rate(metric, samples[a])
        return {"difference": rates[1] - rates[0], **_test(spread if has_spread else spread[:0])}

    return Comparison(
        signature=str(Signature.joint(each.signature_parts for each in scores.values())),
        systems={
            name: each.totals.to_dict()
            | {"interval": each.interval(by=resample_by, resamples=resamples, seed=seed)}
            for name, each in scores.items()
        },
        differences=[
            {"a": a, "b": b, **{metric: difference(a, b, metric) for metric in METRICS}}
            for a, b in combinations(scores, 2)
        ],
        unit=resampler.units.name,
        provenance=first.provenance.to_dict(),
    )


def _test(differences: NDArray[np.float64]) -> dict[str, Any]:
    interval = middle_95(differences)
    if interval is None:
        return {"interval": None, "p": None, "significant": False}
    defined = differences[np.isfinite(differences)]
    tail = min(int((defined <= 0).sum()), int((defined >= 0).sum()))
    return {
        "interval": interval,
        "p": min(1.0, 2 * (tail + 1) / (len(defined) + 1)),
        "significant": interval[0] > 0 or interval[1] < 0,
    }


def _refuse_unlike(first_name: str, first: Tally, name: str, other: Tally) -> None:
    names = f"{first_name} and {name}"
    if unlike := ", ".join(first.signature_parts.differences(other.signature_parts)):
        raise InputError(f"{names} have unlike signatures ({unlike}). Score them the same way.")
    if unshared := sorted(first.positions.keys() ^ other.positions.keys()):
        raise InputError(f"{names} were not scored on the same utterances: {some(unshared)}")
    # With a lexicon, each system is scored against the variants nearest to it.
    if first.signature_parts.lexicon is None:
        for id_, reference in zip(first.ids, first.references, strict=True):
            if reference != other.references[other.positions[id_]]:
                raise InputError(f"{names} have different references for {id_}")
