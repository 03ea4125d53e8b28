"""Each target word, aligned with what was produced for it."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

from phoneval.phones.convention import Convention
from phoneval.phones.features import DIPHTHONGS, is_vowel, letters_of
from phoneval.phones.reading import split_phones
from phoneval.phones.units import Assembled
from phoneval.scoring.alignment import WRITTEN_IPA, CorpusAlignment, align_labels, paired
from phoneval.scoring.encoding import EncodedSide
from phoneval.scoring.pattern import word_positions

# Not ts or dz, which in English are clusters: cats, beds.
COMPOUNDS = ("tʃ", "dʒ", "tɕ", "dʑ", "ʈʂ", "ɖʐ", *sorted(DIPHTHONGS), "ɪə", "eə", "ɛə", "ʊə")


class Phone(NamedTuple):
    label: str
    """Two phones are the same if these are equal."""
    sound: str
    """The IPA that gives its class."""
    is_stressed: bool = False

    @property
    def is_vowel(self) -> bool:
        return is_vowel(self.sound)


class Slot(NamedTuple):
    """A target phone, its position in its word, and what was produced for it."""

    target: Phone
    production: Phone | None
    position: str

    @property
    def is_correct(self) -> bool:
        return self.production is not None and self.production.label == self.target.label


Pair = tuple[Phone | None, Phone | None]


@dataclass(frozen=True)
class Word:
    """A word that the speaker added has no slots."""

    utterance: str
    slots: list[Slot]
    produced: list[Phone]
    inserted: list[Phone]

    @classmethod
    def of(cls, utterance: str, pairs: Sequence[Pair]) -> "Word":
        aimed = [(target, production) for target, production in pairs if target]
        return cls(
            utterance,
            [Slot(*pair, place) for pair, place in zip(aimed, positions(len(aimed)), strict=True)],
            [production for _, production in pairs if production],
            [production for target, production in pairs if production and not target],
        )

    @property
    def is_correct(self) -> bool:
        return bool(self.slots) and not self.inserted and all(s.is_correct for s in self.slots)


def positions(length: int) -> list[str]:
    """The position of each phone in a word of this length."""
    return list(word_positions([list(range(length))]).values()) if length else []


def aligned_words(
    aligned: CorpusAlignment, ids: Sequence[str], compounds: Iterable[str]
) -> Iterator[list[Word]]:
    """The words of each utterance."""
    convention, listed = aligned.convention, set(compounds)
    sides = aligned.reference, aligned.hypothesis
    utterances = zip(ids, *(side.assembled() for side in sides), strict=True)
    for position, (id_, *assembled) in enumerate(utterances):
        targets, productions = map(_words, sides, assembled)
        if convention.alphabet == "ipa":
            joined = listed | _tied(side.texts[position] for side in sides)
            apart = _across_words(targets, productions, convention)
            targets, productions = _join(targets, joined), _join(productions, joined, apart)
        yield [Word.of(id_, pairs) for pairs in _align_words(targets, productions, convention)]


def _words(side: EncodedSide, utterance: Assembled) -> list[list[Phone]]:
    label = side.index.reader.scored_label
    phones = [Phone(label(unit), unit.sound, bool(unit.stress)) for unit in utterance.phones]
    return [[phones[position] for position in word] for word in side.words(utterance)]


def _tied(texts: Iterable[str]) -> set[str]:
    """What either side ties is one phone on both."""
    tokens = chain.from_iterable(map(str.split, texts))
    return {letters_of(phone) for token in tokens for phone in split_phones(token, WRITTEN_IPA)}


def _across_words(
    targets: list[list[Phone]], productions: list[list[Phone]], convention: Convention
) -> set[int]:
    """The produced phones that start a target word, after the right end of the word before.

    A recogniser marks no words, so its `ɪtʃʊd` for `ɪt ʃʊd` would otherwise gain an affricate.
    """
    if len(targets) < 2:
        return set()
    aimed, produced = _numbered(targets), _numbered(productions)
    places = _aligned_places(aimed, produced, convention)
    word_of = {
        right: aimed[left][0]
        for left, right in places
        if left is not None and right is not None
        if aimed[left][1].label == produced[right][1].label
    }
    return {after for before, after in pairwise(word_of) if word_of[before] != word_of[after]}


def _join(
    words: list[list[Phone]], compounds: Container[str], apart: Container[int] = ()
) -> list[list[Phone]]:
    joined: list[list[Phone]] = [[] for _ in words]
    for position, (number, phone) in enumerate(_numbered(words)):
        word = joined[number]
        may_join = word and not phone.is_stressed and position not in apart
        if may_join and letters_of(word[-1].sound + phone.sound) in compounds:
            first = word.pop()
            phone = first._replace(label=first.label + phone.label, sound=first.sound + phone.sound)
        word.append(phone)
    return joined


def _align_words(
    targets: list[list[Phone]], productions: list[list[Phone]], convention: Convention
) -> list[list[Pair]]:
    """Word by word if the two sides have as many words, and otherwise the whole utterance."""
    if len(targets) == len(productions) > 1:
        words = zip(targets, productions, strict=True)
        return [pairs for one, other in words for pairs in _align_words([one], [other], convention)]
    aimed, produced = _numbered(targets), _numbered(productions)
    places = _aligned_places(aimed, produced, convention)
    # An insertion goes with the phone before it in its own word, or else with the next one.
    owners = {
        produced[right][0]: aimed[left][0]
        for left, right in reversed(places)
        if left is not None and right is not None
    }
    found: dict[int, list[Pair]] = {}
    for left, right in places:
        number, target = (-1, None) if left is None else aimed[left]
        own, production = (-1, None) if right is None else produced[right]
        if target is None:
            number = owners.get(own, len(targets) + own)
        elif production is not None:
            owners[own] = number
        found.setdefault(number, []).append((target, production))
    return list(found.values())


def _numbered(words: list[list[Phone]]) -> list[tuple[int, Phone]]:
    """Each phone, with the number of its word."""
    return [(number, phone) for number, word in enumerate(words) for phone in word]


def _aligned_places(
    aimed: list[tuple[int, Phone]], produced: list[tuple[int, Phone]], convention: Convention
) -> list[tuple[int | None, int | None]]:
    left, right = ([phone.label for _, phone in side] for side in (aimed, produced))
    return list(paired(align_labels(left, right, convention), range(len(left)), range(len(right))))
