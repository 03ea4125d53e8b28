"""From weights on characters to the phones and sequences that matter over a corpus."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from phoneval.analyses.result import Record
from phoneval.phones.features import is_mark
from phoneval.phones.tags import TAG
from phoneval.scoring.counts import percent

_STRESS = "ˈˌ"
_TIES = "\u0361\u035c"
_FEWEST_CLIPS = 5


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


def cues(clips: Sequence[Record], size: int) -> list[Record]:
    """Every run of `size` phones, by its mean weight. Those in few clips are rare, and last."""
    weights: dict[tuple[str, ...], list[float]] = defaultdict(list)
    totals: dict[tuple[str, ...], float] = defaultdict(float)
    clip_counts: Counter[tuple[str, ...]] = Counter()
    for clip in clips:
        runs = {
            start: tuple(clip["phones"][start : start + size])
            for start in range(len(clip["phones"]) - size + 1)
        }
        clip_counts.update(set(runs.values()))
        for start, run in runs.items():
            weights[run].append(sum(clip["weights"][start : start + size]))
            totals[run] += abs(sum(clip["attributions"][start : start + size]))
    everything = sum(totals.values())
    enough = min(_FEWEST_CLIPS, len(clips) // 10, max(clip_counts.values(), default=0))
    return [
        {
            "phones": list(run),
            "count": len(weights[run]),
            "clips": clip_counts[run],
            "mean_weight": fmean(weights[run]),
            "share": percent(totals[run], everything),
            "rare": clip_counts[run] < enough,
        }
        for run in sorted(
            weights, key=lambda run: (clip_counts[run] < enough, -fmean(weights[run]))
        )
    ]
