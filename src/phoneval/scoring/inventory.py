"""How well one set of phones recovers another. Figures are in percent."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence, Set
from itertools import permutations
from statistics import fmean
from typing import NamedTuple

from phoneval.phones.features import feature_vector, panphon_segments
from phoneval.phones.tags import TAG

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


def baselines(pairs: Sequence[tuple[Set[str], Set[str]]]) -> dict[str, float]:
    """Mean F1 without hearing the language, for each language's (reference, found) inventories.

    `chance` answers with what was found in another language, and `majority` with the phones that
    at least half of the other languages have. One language alone has neither.
    """
    others = len(pairs) - 1
    if not others:
        return {}
    languages = Counter(phone for reference, _ in pairs for phone in reference)
    chance = (exact_match(one[0], other[1]).f1 for one, other in permutations(pairs, 2))
    majority = []
    for reference, _ in pairs:
        common = (phone for phone, n in languages.items() if n - (phone in reference) >= others / 2)
        majority.append(exact_match(reference, common).f1)
    return {"chance": fmean(chance), "majority": fmean(majority)}


def published_inventory(transcripts: Iterable[str]) -> set[str]:
    """The inventory of PI-drc: uncleaned panphon segments, less tones, with a leading ˀ apart."""
    # The published scorer would lose ASCII g, and find three phones in <sil>.
    texts = (TAG.sub(" ", text).replace("g", "ɡ") for text in transcripts)
    segments = {each for text in texts for each in panphon_segments(text)}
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
