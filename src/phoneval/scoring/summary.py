"""A score's JSON: its shape, and how it is made. Rates are in percent."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict, cast

from phoneval.scoring import pattern
from phoneval.scoring.intervals import Bootstrap
from phoneval.scoring.tally import Difference, mean_rates

if TYPE_CHECKING:
    from phoneval.scoring.score import Score

Json = dict[str, Any]


class Rates(TypedDict):
    per: float | None
    pfer: float | None


class IntervalSummary(TypedDict):
    per: list[float] | None
    pfer: list[float] | None
    unit: str
    units: int
    resamples: int
    seed: int
    reason: NotRequired[str]
    """Why there is no interval."""
    caution: NotRequired[str]
    """Why the interval may be too narrow."""


class CountsSummary(Rates):
    utterances: int
    reference_phones: int
    errors: int
    substitutions: int
    deletions: int
    insertions: int
    feature_cost: int | None


class GroupSummary(CountsSummary):
    interval: NotRequired[IntervalSummary]


class Alternative(CountsSummary):
    change: str


class ConfusionCount(TypedDict):
    reference: str | None
    hypothesis: str | None
    count: int


class ConstantControl(Rates):
    phones: list[str]
    """The two that alternate."""
    length: int


class ShuffledControl(Rates):
    margin: dict[str, Difference | None]
    """By metric, the shuffled rate minus the system's."""
    unit: str
    beaten: bool | None
    """None if it cannot be tested, for the `reason` given."""
    reason: NotRequired[str]


class Controls(TypedDict):
    constant: ConstantControl
    right_length: Rates
    shuffled: ShuffledControl


class ScoreSummary(CountsSummary):
    """Keys that are not required come from an option, or are missing in older saved results."""

    wer: float | None
    weighted_per: float | None
    pfer_parts: NotRequired[dict[str, float] | None]
    signature: str
    signature_parts: NotRequired[dict[str, str | int]]
    provenance: dict[str, str]
    interval: IntervalSummary
    alternatives: list[Alternative]
    confusions: list[ConfusionCount]
    runaways: Json
    by: dict[str, dict[str, GroupSummary]]
    mean_over: dict[str, Rates]
    timing: Json | None
    detection: Json | None
    failed: NotRequired[dict[str, str]]
    audit: list[Json]
    warnings: list[str]
    controls: NotRequired[Controls | None]
    verdicts: NotRequired[list[dict[str, str]]]
    pattern: NotRequired[Json]
    explain: NotRequired[list[Json]]


@dataclass(frozen=True, kw_only=True)
class SummaryOptions(Bootstrap):
    """What a summary holds beyond the totals, and how its intervals are drawn."""

    by: str | Sequence[str] = ()
    errors: bool = False
    explain: bool = False
    controls: bool = False


def summarise(score: "Score", options: SummaryOptions, system: str = "") -> ScoreSummary:
    """`system` is the name that a verdict uses."""
    groupings = score.columns.groupings(options.by)
    summary = {
        **score.totals.to_dict(),
        "wer": score.wer,
        "weighted_per": score.weighted_per,
        "pfer_parts": score.pfer_parts,
        "signature": score.signature,
        "signature_parts": score.signature_parts.to_dict(),
        "provenance": score.provenance.to_dict(),
        "interval": score.interval(
            by=options.resample_by, resamples=options.resamples, seed=options.seed
        ),
        "alternatives": score.alternatives(),
        "confusions": pattern.top_confusions(score.aligned),
        "runaways": pattern.runaways(score.aligned, score.ids),
        "by": {each.name: score.breakdown(each, options) for each in groupings},
        "mean_over": {
            each.name: mean_rates(map(score.counts_of, each.members.values())) for each in groupings
        },
        "timing": score.timing,
        "detection": score.detection and score.detection.to_dict(),
        "failed": score.failed,
        "audit": score.audit,
        "warnings": score.warnings,
    }
    if options.errors:
        summary["pattern"] = score.pattern()
    if options.explain:
        summary["explain"] = score.explain()
    found = cast(ScoreSummary, summary)
    return with_controls(found, score, options, system) if options.controls else found


def with_controls(
    summary: ScoreSummary, score: "Score", bootstrap: Bootstrap, system: str = ""
) -> ScoreSummary:
    from phoneval.scoring.controls import score_controls, score_verdicts

    controls = summary.get("controls") or score_controls(score, bootstrap)
    system = system or (score.source.system if score.source else "The system")
    summary = {**summary, "controls": controls}
    verdicts = score_verdicts(system, summary) if controls else []
    return {**summary, "verdicts": list(map(asdict, verdicts))}
