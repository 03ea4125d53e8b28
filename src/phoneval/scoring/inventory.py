"""How well one set of phones recovers another. Figures are in percent."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from functools import lru_cache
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
    return _score(frozenset(reference), frozenset(found), lambda phone, others: phone in others)


def feature_match(reference: Iterable[str], found: Iterable[str]) -> InventoryScore:
    """A phone earns the share of features that it has in common with its nearest counterpart."""
    return _score(frozenset(reference), frozenset(found), _nearest_similarity)


def mean_score(scores: Sequence[InventoryScore]) -> InventoryScore:
    """Average each figure apart, so F1 is not the harmonic mean of the other two."""
    return InventoryScore(*(fmean(column) for column in zip(*scores, strict=True)))


def baselines(pairs: Sequence[tuple[Set[str], Set[str]]]) -> dict[str, float]:
    """The mean over languages of each baseline's exact F1."""
    return {name: fmean(f1) for name, f1 in baselines_by_language(pairs, exact_match).items()}


def baselines_by_language(
    pairs: Sequence[tuple[Set[str], Set[str]]],
    match: Callable[[Iterable[str], Iterable[str]], InventoryScore],
) -> dict[str, list[float]]:
    """F1 without the language's audio, for each language's (reference, found) inventories.

    `chance` answers with what was found in another language, and `majority` with the phones that
    at least half of the other languages have. One language alone has neither.
    """
    others = len(pairs) - 1
    if others < 1:
        return {}
    languages = Counter(phone for reference, _ in pairs for phone in reference)
    chance, majority = [], []
    for own, (reference, _) in enumerate(pairs):
        elsewhere = (found for other, (_, found) in enumerate(pairs) if other != own)
        chance.append(fmean(match(reference, found).f1 for found in elsewhere))
        common = (phone for phone, n in languages.items() if n - (phone in reference) >= others / 2)
        majority.append(match(reference, common).f1)
    return {"chance": chance, "majority": majority}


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
    reference: frozenset[str], found: frozenset[str], credit: Callable[[str, frozenset[str]], float]
) -> InventoryScore:
    if not reference or not found:
        return InventoryScore(0.0, 0.0, 0.0)
    precision = 100 * fmean(credit(phone, reference) for phone in found)
    recall = 100 * fmean(credit(phone, found) for phone in reference)
    total = precision + recall
    return InventoryScore(precision, recall, 2 * precision * recall / total if total else 0.0)


@lru_cache(maxsize=2**16)
def _nearest_similarity(phone: str, others: frozenset[str]) -> float:
    return max(_similarity(phone, other) for other in others)


@lru_cache(maxsize=2**16)
def _similarity(phone: str, other: str) -> float:
    first, second = feature_vector(phone), feature_vector(other)
    if first is None or second is None:
        return float(phone == other)
    return fmean(a == b for a, b in zip(first, second, strict=True))
