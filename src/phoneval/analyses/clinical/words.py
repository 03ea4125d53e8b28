"""Each target word, aligned with what was produced for it."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

from phoneval.phones.convention import Convention
from phoneval.phones.features import DIPHTHONGS, TIE, is_vowel, letters_of, phone_class
from phoneval.phones.reading import split_phones
from phoneval.phones.units import Assembled
from phoneval.scoring.alignment import CorpusAlignment, align_labels, paired
from phoneval.scoring.encoding import EncodedSide
from phoneval.scoring.pattern import word_positions

# Not ts or dz, which in English are clusters: cats, beds.
COMPOUNDS = ("tʃ", "dʒ", "tɕ", "dʑ", "ʈʂ", "ɖʐ", *sorted(DIPHTHONGS), "ɪə", "eə", "ɛə", "ʊə")
_OBSTRUENTS = ("plosive", "affricate", "fricative")


class WordPhone(NamedTuple):
    label: str
    """Two phones are the same if these are equal."""
    sound: str
    """The IPA that gives its class."""
    is_stressed: bool = False

    @property
    def is_vowel(self) -> bool:
        return is_vowel(self.sound)

    @property
    def manner(self) -> str:
        return phone_class(self.sound)

    def joined(self, after: "WordPhone") -> "WordPhone":
        return self._replace(label=self.label + after.label, sound=self.sound + after.sound)


class Slot(NamedTuple):
    """A target phone, its position in its word, and what was produced for it."""

    target: WordPhone
    production: WordPhone | None
    position: str

    @property
    def is_correct(self) -> bool:
        return self.production is not None and self.production.label == self.target.label


Pair = tuple[WordPhone | None, WordPhone | None]


@dataclass(frozen=True)
class Word:
    """A word that the speaker added has no slots."""

    utterance: str
    slots: list[Slot]
    produced: list[WordPhone]
    inserted: list[WordPhone]

    @classmethod
    def of(cls, utterance: str, pairs: Sequence[Pair]) -> "Word":
        pairs = list(pairs)
        for at in reversed(range(len(pairs) - 1)):
            pairs[at : at + 2] = _as_a_therapist_pairs(*pairs[at : at + 2])
        aimed = [(target, production) for target, production in pairs if target]
        slots = [
            Slot(*pair, place) for pair, place in zip(aimed, positions(len(aimed)), strict=True)
        ]
        return cls(
            utterance,
            _with_vocalized_endings(slots),
            [production for _, production in pairs if production],
            [production for target, production in pairs if production and not target],
        )

    @property
    def is_correct(self) -> bool:
        return bool(self.slots) and not self.inserted and all(s.is_correct for s in self.slots)


def _as_a_therapist_pairs(first: Pair, second: Pair) -> list[Pair]:
    """Two neighbours of an alignment. Where one has a gap, the nearest features can mislead."""
    match first, second:
        # ɡɹ → d is fronting with the ɹ deleted, although d is nearer to ɹ than to ɡ.
        case (WordPhone() as one, None), (WordPhone() as other, WordPhone() as made) if _is_nearer(
            made, one, other
        ):
            return [(one, made), (other, None)]
        case (WordPhone() as one, WordPhone() as made), (WordPhone() as other, None) if _is_nearer(
            made, other, one
        ):
            return [(one, None), (other, made)]
        # ɪɹ → ɪə is a correct vowel and a vocalized liquid, not a diphthong.
        case (WordPhone() as vowel, WordPhone() as made), (
            WordPhone(manner="liquid") as liquid,
            None,
        ) if vowel.is_vowel and made.label[:-1] == vowel.label and is_vowel(made.label[-1]):
            return [(vowel, vowel), (liquid, WordPhone(made.label[-1], made.sound[-1]))]
        # tʃ → ts and s → ts are one affricate, although ts is a cluster in a target.
        case ((None, WordPhone() as stop), (WordPhone() as aim, WordPhone() as release)) | (
            (WordPhone() as aim, WordPhone() as stop),
            (None, WordPhone() as release),
        ) if (
            aim.manner in ("affricate", "fricative")
            and (stop.manner, release.manner) == ("plosive", "fricative")
            and phone_class(stop.sound + TIE + release.sound) == "affricate"
        ):
            return [(aim, stop.joined(release))]
    return [first, second]


def _is_nearer(made: WordPhone, one: WordPhone, other: WordPhone) -> bool:
    """Whether a consonant is more like `one` than like `other` in its manner."""

    def likeness(target: WordPhone) -> tuple[bool, bool]:
        both_obstruents = target.manner in _OBSTRUENTS and made.manner in _OBSTRUENTS
        return target.manner == made.manner, both_obstruents

    return not (made.is_vowel or other.is_vowel) and likeness(one) > likeness(other)


def _with_vocalized_endings(slots: list[Slot]) -> list[Slot]:
    """In æpəl → æpo, the one vowel stands for both the schwa and the liquid."""
    for at, (schwa, liquid) in enumerate(pairwise(slots), 1):
        ends_syllable = not any(each.target.is_vowel for each in slots[at + 1 : at + 2])
        is_lost = liquid.target.manner == "liquid" and not liquid.production and ends_syllable
        made = None if schwa.is_correct else schwa.production
        if is_lost and schwa.target.sound == "ə" and made and made.is_vowel:
            slots[at] = liquid._replace(production=made)
    return slots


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


def _words(side: EncodedSide, utterance: Assembled) -> list[list[WordPhone]]:
    label = side.index.reader.scored_label
    phones = [WordPhone(label(unit), unit.sound, bool(unit.stress)) for unit in utterance.phones]
    return [[phones[position] for position in word] for word in side.words(utterance)]


def _tied(texts: Iterable[str]) -> set[str]:
    """What either side ties is one phone on both."""
    tokens = chain.from_iterable(map(str.split, texts))
    written = Convention("ipa", units="written")
    return {letters_of(phone) for token in tokens for phone in split_phones(token, written)}


def _across_words(
    targets: list[list[WordPhone]], productions: list[list[WordPhone]], convention: Convention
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
    words: list[list[WordPhone]], compounds: Container[str], apart: Container[int] = ()
) -> list[list[WordPhone]]:
    joined: list[list[WordPhone]] = [[] for _ in words]
    for position, (number, phone) in enumerate(_numbered(words)):
        word = joined[number]
        may_join = word and not phone.is_stressed and position not in apart
        if may_join and letters_of(word[-1].sound + phone.sound) in compounds:
            phone = word.pop().joined(phone)
        word.append(phone)
    return joined


def _align_words(
    targets: list[list[WordPhone]], productions: list[list[WordPhone]], convention: Convention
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


def _numbered(words: list[list[WordPhone]]) -> list[tuple[int, WordPhone]]:
    """Each phone, with the number of its word."""
    return [(number, phone) for number, word in enumerate(words) for phone in word]


def _aligned_places(
    aimed: list[tuple[int, WordPhone]],
    produced: list[tuple[int, WordPhone]],
    convention: Convention,
) -> list[tuple[int | None, int | None]]:
    left, right = ([phone.label for _, phone in side] for side in (aimed, produced))
    return list(paired(align_labels(left, right, convention), range(len(left)), range(len(right))))
