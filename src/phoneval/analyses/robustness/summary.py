"""What the robustness analysis finds, and the verdicts, tables and chart that show it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from phoneval.analyses.robustness.conditions import CLEAN, Condition
from phoneval.analyses.robustness.speed import Speed
from phoneval.analyses.view import CorpusSummary, View
from phoneval.charts import Axis, Bars, BarSeries, Chart, Reference
from phoneval.errors import counted
from phoneval.results import Result, to_json
from phoneval.scoring.intervals import FEWEST_UNITS
from phoneval.scoring.summary import ScoreSummary
from phoneval.scoring.tally import Difference
from phoneval.tables import Column, Estimate, Heading, Label, Row, Table
from phoneval.verdicts import Answer, Block, Verdict, is_above, with_interval

TOLERATED_POINTS = 5.0
"""A system is robust to a condition that raises its PER by no more than this."""
_COUNTS = ("utterances", "reference_phones", "substitutions", "deletions", "insertions")
_RUNAWAYS_NOTE = (
    "A runaway is an output far longer than its reference, as when a model loops. One can move a "
    "rate by many points."
)
_Metric = Literal["per", "pfer"]
_METRICS: tuple[_Metric, ...] = ("per", "pfer")


class ConditionScore(ScoreSummary):
    """One system under one condition."""

    system: str
    condition: str
    change: dict[str, Difference | None]
    """By metric, the rate under this condition minus that on clean audio."""
    failed_clips: int


@dataclass(kw_only=True)
class RobustnessSummary(CorpusSummary):
    systems: list[str]
    seed: int
    conditions: Annotated[list[ConditionScore], Meta(min_length=1)]
    """For each system, `clean` and then the others."""
    speed: list[Speed]

    def of(self, system: str) -> list[ConditionScore]:
        return [each for each in self.conditions if each["system"] == system]

    def facts(self) -> Iterator[str]:
        yield from super().facts()
        yield f"seed {self.seed}"


def _verdicts(summary: RobustnessSummary) -> Iterator[Verdict]:
    for system in summary.systems:
        rows = summary.of(system)
        answer, text = _judge(system, rows[0], rows[1:])
        if failed := sum(each["failed_clips"] for each in rows):
            text += f" It failed on {counted(failed, 'clip')}, whose phones count as deleted."
        if runaways := sum(each["runaways"]["utterances"] for each in rows):
            text += f" The rates include {counted(runaways, 'runaway output')}."
        yield Verdict("robust", system, answer, text)


def _judge(
    system: str, clean: ConditionScore, degraded: Sequence[ConditionScore]
) -> tuple[Answer, str]:
    """A system that ignores the audio loses nothing, so `yes` also needs the shuffled control."""
    unsure, limit = f"Cannot tell whether {system} is robust", f"{TOLERATED_POINTS:g} points"
    if not degraded:
        return "cannot tell", f"{unsure}: it was tested on clean audio alone."
    units, unit = clean["interval"]["units"], clean["interval"]["unit"]
    if units < FEWEST_UNITS or clean["per"] is None:
        return "cannot tell", (
            f"{unsure}: {counted(units, unit)} is too little data. It takes at least "
            f"{FEWEST_UNITS}, with references."
        )
    harmed = [x for x in degraded if is_above(_change(x).interval, TOLERATED_POINTS) == "yes"]
    safe = [x for x in degraded if is_above(_change(x).interval, TOLERATED_POINTS) == "no"]
    doubtful = [each for each in degraded if each not in safe]
    worst = max(harmed or doubtful or degraded, key=lambda each: _change(each).value or 0)
    change = with_interval(_change(worst).value or 0, _change(worst).interval, " points")
    figures = f"{_described([worst])} changes its PER by {change}, from {clean['per']:.1f}%"
    if harmed:
        others = [each for each in harmed if each is not worst]
        also = f" It also loses over {limit} with {_described(others)}." if others else ""
        return "no", f"{system} is not robust: {figures}.{also}"
    if deaf := [each for each in (clean, *degraded) if not _beats_shuffled(each)]:
        return "cannot tell", (
            f"{unsure}: with {_described(deaf[:1])} it is not clearly better than the shuffled "
            "control, and a system that does not listen has nothing to lose."
        )
    if doubtful:
        return "cannot tell", f"{unsure}: {figures}, so the loss may be over or under {limit}."
    return "yes", (
        f"{system} is robust to {_described(degraded)}: it loses under {limit} of PER. "
        f"At worst, {figures}."
    )


def _described(rows: Sequence[ConditionScore]) -> str:
    *first, last = (Condition.parse(each["condition"]).description for each in rows)
    return f"{', '.join(first)} and {last}" if first else last


def _beats_shuffled(row: ConditionScore) -> bool:
    controls = row.get("controls")
    return bool(controls and controls["shuffled"]["beaten"])


def _shuffled_per(row: ConditionScore) -> float | None:
    controls = row.get("controls")
    return controls["shuffled"]["per"] if controls else None


def _change(row: ConditionScore, metric: _Metric = "per") -> Estimate:
    change = row["change"].get(metric)
    if change is None or row["condition"] == CLEAN:
        return Estimate(None)
    return Estimate(change["difference"], change["interval"])


def _blocks(summary: RobustnessSummary) -> Iterator[Block]:
    yield _chart(summary)
    rows: list[Row | Heading] = []
    for system in summary.systems:
        rows += [Heading(system), *map(_row, summary.of(system))]
    interval = summary.conditions[0]["interval"]
    signatures = dict.fromkeys(each["signature"] for each in summary.conditions)
    has_runaways = any(each["runaways"]["utterances"] for each in summary.conditions)
    yield Table(
        "Error rates by condition",
        [
            *("condition", Column("PER", ".1f"), Column("PER change", "+.1f")),
            *(Column("PFER", ".1f"), Column("PFER change", "+.1f"), Column("shuffled PER", ".1f")),
        ],
        rows,
        notes=[
            "Rates are in percent. A change is in points, against clean audio. Its paired 95% "
            f"interval resamples {counted(interval['units'], interval['unit'])}.",
            *([interval["caution"]] if "caution" in interval else []),
            *([_RUNAWAYS_NOTE] if has_runaways else []),
            "Shuffled: the PER of the same outputs when they are given to the wrong clips.",
            *(f"Signature: {each}" for each in signatures),
        ],
    )
    if summary.speed:
        yield _speed_table(summary.speed)


def _row(row: ConditionScore) -> Row:
    counts = {"failed clip": row["failed_clips"], "runaway": row["runaways"]["utterances"]}
    remark = ", ".join(counted(count, name) for name, count in counts.items() if count)
    return [
        *(Label(row["condition"], remark), row["per"], _change(row)),
        *(row["pfer"], _change(row, "pfer"), _shuffled_per(row)),
    ]


def _speed_table(speeds: Sequence[Speed]) -> Table:
    columns = [
        Column("system"),
        Column("real-time factor", ".3f"),
        Column("median latency", ".3f", "s"),
        Column("95th percentile", ".3f", "s"),
        Column("peak memory", ",.0f", "MB"),
        Column("GPU memory", ",.0f", "MB"),
    ]
    rows: list[Row] = [
        [
            x.system,
            x.real_time_factor,
            x.latency_median,
            x.latency_p95,
            x.peak_memory_mb,
            x.peak_gpu_memory_mb,
        ]
        for x in speeds
    ]
    width = len(columns) if any(each.peak_gpu_memory_mb for each in speeds) else -1
    measured = dict.fromkeys(
        f"Measured on {counted(each.clips, 'clean clip')} of "
        f"{each.audio_seconds / each.clips:.1f} s on average, one at a time, on {each.hardware}."
        for each in speeds
        if each.clips
    )
    note = "The real-time factor is the seconds of waiting for each second of audio."
    shown = [row[:width] for row in rows]
    return Table("Speed and memory", columns[:width], shown, notes=[note, *measured])


def _chart(summary: RobustnessSummary) -> Chart:
    by_system = {system: summary.of(system) for system in summary.systems}
    names = [each["condition"] for each in by_system[summary.systems[0]]]
    rates = [
        BarSeries(system, [Estimate(each["per"], each["interval"]["per"]) for each in rows])
        for system, rows in by_system.items()
    ]
    changes = [
        BarSeries(system, list(map(_change, rows[1:]))) for system, rows in by_system.items()
    ]
    tolerated = Reference(f"{TOLERATED_POINTS:g} points", TOLERATED_POINTS)
    panels = [
        Bars("Phone error rate", Axis("PER (%)", 0), names, rates),
        Bars("Change from clean audio", Axis("PER points", 0), names[1:], changes, [tolerated]),
    ]
    return Chart(
        f"Robustness on {summary.corpus}",
        panels if names[1:] else panels[:1],
        notes=["Whiskers are 95% intervals. Those of a change are paired."],
    )


def _methods(summary: RobustnessSummary) -> str:
    clean, *degraded = summary.of(summary.systems[0])
    conditions = f" and with {_described(degraded)} (seed {summary.seed})" if degraded else ""
    text = (
        f"For robustness, {counted(clean['utterances'], 'utterance')} of {summary.corpus} were "
        f"scored as recorded{conditions}. The signature is {clean['signature']}."
    )
    if timed := [each for each in summary.speed if each.clips]:
        hardware = "; ".join(dict.fromkeys(each.hardware for each in timed))
        clips = counted(timed[0].clips, "clip")
        text += f" Speed and memory were measured on {clips}, one at a time, on {hardware}."
    return text


def _exports(result: Result[RobustnessSummary]) -> Iterator[Table]:
    yield Table.from_records("Robustness", map(_record, result.summary.conditions))
    yield Table.from_records("Speed", map(to_json, result.summary.speed), name="speed")


def _record(row: ConditionScore) -> dict[str, object]:
    values = dict(row)
    record = {key: values[key] for key in ("system", "condition", *_COUNTS, "failed_clips")}
    for metric in _METRICS:
        rate = Estimate(row[metric], row["interval"][metric])
        for name, estimate in {metric: rate, f"{metric}_change": _change(row, metric)}.items():
            record[name] = estimate.value
            record[f"{name}_low"], record[f"{name}_high"] = estimate.interval or (None, None)
    return record | {"shuffled_per": _shuffled_per(row), "signature": row["signature"]}


VIEW = View(RobustnessSummary, _verdicts, _blocks, _methods, exports=_exports)
