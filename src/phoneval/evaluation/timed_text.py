"""Annotations as text, with the word ends and pauses that their times show."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

from phoneval.formats.transcript_set import Transcripts
from phoneval.phones.convention import Convention
from phoneval.phones.tags import SILENCE_TAG, is_silence
from phoneval.records import Interval
from phoneval.scoring.timing import Times

_SHORTEST_PAUSE = 0.001


def marked_texts(transcripts: Transcripts, convention: Convention) -> dict[str, str]:
    """`prism` and `tokens` would score the marks, so they get the labels alone."""
    if transcripts.times is None or convention.name in ("prism", "tokens"):
        return transcripts.texts
    words = transcripts.word_times or {}
    return {
        id_: _marked(phones, words.get(id_, ()))
        for id_, phones in times_with_pauses(transcripts, convention).items()
    }


def times_with_pauses(transcripts: Transcripts, convention: Convention) -> Times:
    """Praat's users leave an interval empty for silence; TIMIT's sets have labels for it."""
    times = transcripts.times or {}
    if transcripts.format != "textgrid" or convention.name not in ("ipa", "arpabet"):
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
