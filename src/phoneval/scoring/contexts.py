"""Errors by what surrounds a phone: its place in the word, its stress and tone, and pauses."""

from collections import Counter
from typing import Any

from phoneval.phones.assembly import Assembled, is_syllabic
from phoneval.phones.ipa import level_tone
from phoneval.phones.units import Unit
from phoneval.scoring.alignment import CorpusAlignment
from phoneval.scoring.counts import percent
from phoneval.scoring.kernel import DELETION, INSERTION, MATCH

_PLACES = ("initial", "medial", "final", "whole word")
_STRESSES = {"1": "primary", "2": "secondary", "0": "unstressed"}
_DIPHTHONGS = {"aɪ", "aʊ", "eɪ", "oʊ", "ɔɪ", "əʊ"}


def errors_in_context(aligned: CorpusAlignment) -> dict[str, Any]:
    """A figure is None where the texts do not mark what it needs."""
    reference, hypothesis = aligned.reference, aligned.hypothesis
    seen: Counter[str] = Counter()
    wrong: Counter[str] = Counter()
    utterances = zip(reference.assembled(), hypothesis.assembled(), strict=True)
    for position, (said, heard) in enumerate(utterances):
        places = _places(reference.words(said)) if reference.word_boundary else {}
        _count_utterance(aligned.steps_of(position), said, heard, places, seen, wrong)

    def accuracies(names: Any) -> dict[str, Any]:
        return {
            name: {
                "count": seen[name],
                "errors": wrong[name],
                "accuracy": percent(seen[name] - wrong[name], seen[name]),
            }
            for name in names
            if seen[name]
        }

    has_stress = reference.has_stress and hypothesis.has_stress
    has_tone = reference.has_tone and hypothesis.has_tone
    convention = aligned.index.reader.convention
    return {
        "word_positions": accuracies(_PLACES) if reference.word_boundary else None,
        "vowels_by_stress": accuracies(_STRESSES.values()) if reference.has_stress else None,
        "stress_only": wrong["stress"] if has_stress or convention.stress == "score" else None,
        "tone_only": wrong["tone"] if has_tone or convention.tone == "score" else None,
        "insertions_in_pauses": wrong["pause"] if reference.has_silence else None,
    }


def _places(words: list[list[int]]) -> dict[int, str]:
    places: dict[int, str] = {}
    for word in words:
        places |= dict.fromkeys(word, "medial") | {word[0]: "initial"}
        places[word[-1]] = "final" if len(word) > 1 else "whole word"
    return places


def _count_utterance(
    steps: list[int],
    said: Assembled,
    heard: Assembled,
    places: dict[int, str],
    seen: Counter[str],
    wrong: Counter[str],
) -> None:
    left = right = 0
    for step in steps:
        if step == INSERTION:
            wrong["pause"] += left in said.pauses
            right += 1
            continue
        phone = said.phones[left]
        stress = _STRESSES[_stress_at(said, left) or "0"] if is_syllabic(phone) else None
        for context in (places.get(left), stress):
            if context:
                seen[context] += 1
                wrong[context] += step != MATCH
        left += 1
        if step != DELETION:
            if phone != heard.phones[right]:
                wrong[_only_difference(phone, heard.phones[right])] += 1
            right += 1


def _stress_at(said: Assembled, position: int) -> str:
    """The second half of a diphthong such as aɪ or oʊ has the stress of the first."""
    before, phone = said.phones[max(position - 1, 0)], said.phones[position]
    in_diphthong = before.label + phone.label in _DIPHTHONGS and position not in said.word_ends
    return phone.stress or (before.stress if in_diphthong else "")


def _only_difference(said: Unit, heard: Unit) -> str:
    stress = (said.stress or "0") != (heard.stress or "0")
    tone = level_tone(said.tone) != level_tone(heard.tone)
    if said.label != heard.label or stress == tone:
        return "other"
    return "stress" if stress else "tone"
