"""From units to phones: the rules that reach beyond one piece of text."""

from collections.abc import Iterable
from typing import NamedTuple

from phoneval.phones.features import positive_features
from phoneval.phones.units import Kind, Reader, Unit


class Assembled(NamedTuple):
    phones: list[Unit]
    pauses: set[int]
    """Each index at which the text has silence just before or at that phone, or after the last."""
    spaces: set[int]
    word_ends: set[int]
    """Like `spaces`, the number of phones before each one."""


def is_syllabic(unit: Unit) -> bool:
    return "syl" in positive_features(unit.sound) or bool(unit.stress)


def needs_assembly(unit: Unit, reader: Reader) -> bool:
    """Whether this unit can change which phones are scored outside its own piece."""
    convention = reader.convention
    if unit.kind is Kind.SILENCE:
        return convention.silence == "merge"
    return unit.kind in (Kind.AHEAD, Kind.BEHIND) and (
        convention.stress == "score" if unit.stress else convention.tone == "score"
    )


def is_scored(unit: Unit, reader: Reader) -> bool:
    return unit.kind is Kind.PHONE or (
        unit.kind is Kind.SILENCE and reader.convention.silence != "drop"
    )


def assemble(units: Iterable[Unit], reader: Reader) -> Assembled:
    """Give stress and tone to their vowels, and apply the silence rule."""
    result = Assembled([], set(), set(), set())
    phones = result.phones
    stress = step = ""
    nucleus: int | None = None
    is_toned = False
    for unit in units:
        kind = unit.kind
        if kind is Kind.PHONE:
            if is_toned:
                # A tone ends its syllable, so the next one is not that vowel's: `a˥ m˩`.
                nucleus, is_toned = None, False
            if is_syllabic(unit):
                nucleus = len(phones)
                if stress or step:
                    unit = unit._replace(stress=stress, tone=step + unit.tone)
                    stress = step = ""
            phones.append(unit)
        elif kind is Kind.SPACE:
            result.spaces.add(len(phones))
        elif kind is Kind.WORD_END:
            result.word_ends.add(len(phones))
        elif kind is Kind.AHEAD or (kind is Kind.BEHIND and not phones):
            stress, step = unit.stress or stress, step + unit.tone
        elif kind is Kind.BEHIND:
            host = len(phones) - 1 if nucleus is None else nucleus
            phones[host] = phones[host]._replace(tone=phones[host].tone + unit.tone)
            is_toned = True
        elif kind is Kind.SILENCE:
            repeated = bool(phones) and phones[-1].kind is Kind.SILENCE
            result.pauses.add(len(phones) - repeated)
            if is_scored(unit, reader) and not (repeated and reader.convention.silence == "merge"):
                phones.append(unit)
            nucleus = None
    if (stress or step) and phones:
        # No vowel followed, so the last phone carries it rather than none.
        last = phones[-1]
        phones[-1] = last._replace(stress=stress or last.stress, tone=last.tone + step)
    return result
