"""A probe's result in words, tables and charts, for the terminal and the report."""

from phoneval.errors import counted
from phoneval.probes.result import ProbeScores
from phoneval.probes.splits import SpeakerOverlap
from phoneval.verdicts import Answer, Verdict, with_interval

METRIC_NAMES = {
    "macro_f1": "macro F1",
    "kendall_tau": "Kendall's tau",
    "per": "PER",
    "pfer": "PFER",
}
_CONTROL_NAMES = {
    "chance": "chance",
    "majority": "the commonest label",
    "length": "length alone",
    "filter_banks": "filter banks",
}
_FEWEST_UNITS = 10
_SMALLEST_USEFUL_LEAD = 5.0


def verdict(system: str, subject: str, scores: ProbeScores, speakers: SpeakerOverlap) -> Verdict:
    """Useful means clearly better than every control."""
    control = min(scores.leads, key=lambda name: (scores.leads[name].interval or [0])[0])
    lead = scores.leads[control]
    evidence = (
        f"{METRIC_NAMES.get(scores.metric, scores.metric)} is "
        f"{with_interval(scores.mean, scores.interval, '')}, against "
        f"{scores.baselines[control]:.1f} for {_CONTROL_NAMES[control]}."
    )
    answer: Answer
    if lead.interval is None or scores.units < _FEWEST_UNITS:
        answer = "cannot tell"
        evidence += f" The test split has only {counted(scores.units, scores.unit)}."
    elif lead.is_clear:
        answer = "yes"
        if speakers == "shared":
            evidence += " Some test speakers are also in training, so new speakers may do worse."
    elif lead.interval[1] < _SMALLEST_USEFUL_LEAD:
        answer = "no"
    else:
        answer = "cannot tell"
        evidence += f" Its lead is {with_interval(lead.value, lead.interval, ' points')}."
    opening = {
        "yes": f"{system} is useful for {subject}",
        "no": f"{system} is not useful for {subject}",
        "cannot tell": f"Cannot tell whether {system} is useful for {subject}",
    }[answer]
    return Verdict("useful", system, answer, f"{opening}: {evidence}")
