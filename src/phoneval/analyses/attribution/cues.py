"""From weights on characters to the phones and sequences that matter over a corpus."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from phoneval.analyses.probe_results import Label
from phoneval.phones.features import is_mark
from phoneval.phones.tags import TAG
from phoneval.scoring.counts import percent

_STRESS = "ˈˌ"
_TIES = "\u0361\u035c"
_FEWEST_CLIPS = 5
_EXAMPLES = 3


@dataclass
class Cue:
    """A phone, or a sequence of phones."""

    phones: list[str]
    count: int
    clips: int
    mean_weight: float
    share: float | None
    """Of all absolute attribution."""
    rare: bool
    examples: list[str] = field(default_factory=list)


@dataclass
class ExplainedClip:
    id: str
    truth: Label
    prediction: Label | None
    phones: list[str]
    weights: list[float]
    """The attributions, scaled to length 1."""
    attributions: list[float]
    difference: float
    """How much lower the loss is than at the baseline."""
    error: float
    steps: int


def phone_spans(transcript: str) -> Iterator[slice]:
    """A letter with its marks, tied letters, a tag, or a lone sign such as stress or tone."""
    start = 0
    while start < len(transcript):
        end = start + 1
        if tag := TAG.match(transcript, start):
            end = tag.end()
        elif transcript[start] not in _STRESS:
            while end < len(transcript) and _continues(transcript[end - 1], transcript[end]):
                end += 1
        yield slice(start, end)
        start = end


def _continues(before: str, character: str) -> bool:
    return before in _TIES or (is_mark(character) and character not in _STRESS)


def unit_length(attributions: Sequence[float]) -> list[float]:
    length = math.hypot(*attributions) or 1.0
    return [each / length for each in attributions]


def ranked_cues(clips: Sequence[ExplainedClip], size: int) -> list[Cue]:
    """Every run of `size` phones, by its mean weight. Those in few clips are rare, and last."""
    weights: dict[tuple[str, ...], list[float]] = defaultdict(list)
    totals: dict[tuple[str, ...], float] = defaultdict(float)
    ids: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for clip in clips:
        starts = range(len(clip.phones) - size + 1)
        runs = {start: tuple(clip.phones[start : start + size]) for start in starts}
        for run in set(runs.values()):
            ids[run].append(clip.id)
        for start, run in runs.items():
            weights[run].append(sum(clip.weights[start : start + size]))
            totals[run] += abs(sum(clip.attributions[start : start + size]))
    everything = sum(totals.values())
    enough = min(_FEWEST_CLIPS, len(clips) // 10, max(map(len, ids.values()), default=0))
    cues = [
        Cue(
            phones=list(run),
            count=len(weights[run]),
            clips=len(ids[run]),
            mean_weight=fmean(weights[run]),
            share=percent(totals[run], everything),
            rare=len(ids[run]) < enough,
            examples=ids[run][:_EXAMPLES],
        )
        for run in weights
    ]
    return sorted(cues, key=lambda cue: (cue.rare, -cue.mean_weight))
