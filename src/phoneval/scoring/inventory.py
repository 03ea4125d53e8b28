"""How well one set of phones recovers another. Figures are in percent."""

from collections.abc import Callable, Collection, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from phoneval.phones.features import feature_vector, panphon_segments

_TONE_LETTERS = str.maketrans("", "", "˥˦˧˨˩")
_PREGLOTTALISED = "ˀ"


class InventoryScore(NamedTuple):
    precision: float
    recall: float
    f1: float


def exact_match(reference: Iterable[str], found: Iterable[str]) -> InventoryScore:
    """A phone earns credit only if the other inventory has it."""
    return _score(set(reference), set(found), lambda phone, others: phone in others)


def feature_match(reference: Iterable[str], found: Iterable[str]) -> InventoryScore:
    """A phone earns the share of features that it has in common with its nearest counterpart."""
    return _score(
        set(reference),
        set(found),
        lambda phone, others: max(_similarity(phone, other) for other in others),
    )


def mean_score(scores: Sequence[InventoryScore]) -> InventoryScore:
    """Average each figure apart, so F1 is not the harmonic mean of the other two."""
    return InventoryScore(*(fmean(column) for column in zip(*scores, strict=True)))


def published_inventory(transcripts: Iterable[str]) -> set[str]:
    """The inventory of PI-drc: uncleaned panphon segments, less tones, with a leading ˀ apart."""
    # The published scorer loses ASCII g, which costs the systems that write it a phone.
    segments = {each for text in transcripts for each in panphon_segments(text.replace("g", "ɡ"))}
    phones = set()
    for segment in segments:
        if segment.startswith(_PREGLOTTALISED):
            phones.add(_PREGLOTTALISED)
        phones.add(segment.removeprefix(_PREGLOTTALISED).translate(_TONE_LETTERS))
    return phones - {""}


def _score(
    reference: set[str], found: set[str], credit: Callable[[str, Collection[str]], float]
) -> InventoryScore:
    if not reference or not found:
        return InventoryScore(0.0, 0.0, 0.0)
    precision = 100 * fmean(credit(phone, reference) for phone in found)
    recall = 100 * fmean(credit(phone, found) for phone in reference)
    total = precision + recall
    return InventoryScore(precision, recall, 2 * precision * recall / total if total else 0.0)


def _similarity(phone: str, other: str) -> float:
    first, second = feature_vector(phone), feature_vector(other)
    if first is None or second is None:
        return float(phone == other)
    return fmean(a == b for a, b in zip(first, second, strict=True))
