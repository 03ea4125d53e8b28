"""Annotations as text, with the word ends and pauses that their times show."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from phoneval.formats.registry import FORMATS
from phoneval.formats.transcript_set import Transcripts
from phoneval.phones.convention import Convention
from phoneval.phones.tags import SILENCE_TAG, is_silence
from phoneval.records import Interval
from phoneval.scoring.timing import Times, timing_scores

if TYPE_CHECKING:
    from phoneval.scoring.summary import Timing

_SHORTEST_PAUSE = 0.001
# Fewer phones than this may be equally long by chance.
_FEWEST_EQUAL_DURATIONS = 3


def marked_texts(transcripts: Transcripts, convention: Convention) -> dict[str, str]:
    """`prism` and `tokens` would score the marks, so they get the labels alone."""
    if transcripts.times is None or convention.follows_published_scorer:
        return transcripts.texts
    words = transcripts.word_times or {}
    return {
        id_: _marked(phones, words.get(id_, ()))
        for id_, phones in times_with_pauses(transcripts, convention).items()
    }


def timing_of(
    reference: Transcripts, hypothesis: Transcripts, convention: Convention
) -> tuple[Timing | None, list[str]]:
    """The timing measures, where both sides have phone boundaries, and any warnings."""
    if not (reference.times and hypothesis.times):
        return None, []
    warnings = []
    for side in (hypothesis, reference):
        if side.format != "ctm" or (duration := _only_duration(side.times or {})) is None:
            continue
        found = f"every phone in {side.path} lasts {duration:g} s"
        if _has_gaps(side.times or {}):
            return None, [
                f"{found}, so these are emission times and not boundaries. Frame accuracy and "
                "boundary error are left out. PER and PFER do not use times."
            ]
        warnings.append(
            f"{found}. If these are emission times and not boundaries, ignore frame accuracy "
            "and boundary error."
        )
    sides = (times_with_pauses(side, convention) for side in (reference, hypothesis))
    return timing_scores(next(sides), next(sides), convention), list(dict.fromkeys(warnings))


def _only_duration(times: Times) -> float | None:
    durations = [round(each.end - each.start, 6) for phones in times.values() for each in phones]
    is_constant = len(durations) >= _FEWEST_EQUAL_DURATIONS and len(set(durations)) == 1
    return durations[0] if is_constant else None


def _has_gaps(times: Times) -> bool:
    return any(
        phone.start - before.end >= _SHORTEST_PAUSE
        for phones in times.values()
        for before, phone in pairwise(phones)
    )


def times_with_pauses(transcripts: Transcripts, convention: Convention) -> Times:
    """Praat's users leave an interval empty for silence; TIMIT's sets have labels for it."""
    times = transcripts.times or {}
    format = FORMATS.get(transcripts.format)
    if not (format and format.gaps_are_silence and convention.empty_interval_is_silence):
        return times
    return {id_: list(_with_pauses(phones)) for id_, phones in times.items()}


def _with_pauses(phones: Sequence[Interval]) -> Iterator[Interval]:
    yield from phones[:1]
    for before, phone in pairwise(phones):
        is_labelled = is_silence(before.label) or is_silence(phone.label)
        if phone.start - before.end >= _SHORTEST_PAUSE and not is_labelled:
            yield Interval(before.end, phone.start, SILENCE_TAG)
        yield phone


def _marked(phones: Sequence[Interval], words: Sequence[Interval]) -> str:
    edges = sorted(time for word in words for time in (word.start, word.end))

    def word_of(phone: Interval) -> int:
        return bisect_right(edges, (phone.start + phone.end) / 2)

    tokens = [phone.label for phone in phones[:1]]
    for before, phone in pairwise(phones):
        if word_of(before) != word_of(phone):
            tokens.append("|")
        tokens.append(phone.label)
    return " ".join(" ".join(tokens + ["|"] * bool(words and phones)).split())
