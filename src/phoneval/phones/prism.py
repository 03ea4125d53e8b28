"""The `prism` convention: the published scorer's cleaning and segmenting, losses included."""

import string
import unicodedata

from phoneval.phones.convention import Convention
from phoneval.phones.features import TIE, is_mark, longest_matches, table
from phoneval.phones.symbols import STRESS_DIGITS, respelt
from phoneval.phones.units import SPACE, Kind, Reader, Reading, Unit

_DELETED = " " + string.punctuation
_TONE_LETTERS = str.maketrans("¹²³⁴⁵", "˩˨˧˦˥")
# The only characters that a letter follows inside one of the table's segments.
_JOINERS = (TIE, "ˀ")


def _cleaned(text: str, deleted: str = _DELETED) -> str:
    kept = "".join(character for character in text if character not in deleted)
    return unicodedata.normalize("NFD", kept).replace("g", "ɡ")


class PrismReader(Reader):
    def __init__(self, convention: Convention, keep: str = "") -> None:
        """`keep` is a symbol to score all the same, to measure what its loss is worth."""
        super().__init__(convention)
        self.keep = keep
        self.deleted = _DELETED.replace(keep, "")

    def step(self, state: bool, character: str) -> tuple[bool, bool]:
        is_letter = _cleaned(character)[:1] in table()
        return is_letter and not state, character in _JOINERS or (state and not is_letter)

    def read(self, text: str) -> Reading:
        reading = Reading()
        for character in text:
            if character in self.deleted and character != " ":
                reading.note("lost", "punctuation", character)
        for part in longest_matches(_cleaned(text, self.deleted)):
            if part in table():
                reading.units.append(Unit(Kind.PHONE, part, part))
            elif part == self.keep:
                _keep(part, reading.units)
            elif part.translate(_TONE_LETTERS) != part:
                reading.note("lost", "counted by PFER alone", part)
            elif not part.isspace():
                reading.note("lost", "not in the feature table", part)
        if text.endswith(" "):
            reading.units.append(SPACE)
        return reading

    def read_for_pfer(self, text: str) -> Reading | None:
        """Tone digits are tone letters to the feature distance, though PER never sees them."""
        with_letters = text.translate(_TONE_LETTERS)
        return None if with_letters == text else self.read(with_letters)


def _keep(symbol: str, units: list[Unit]) -> None:
    spelling = respelt(symbol)
    if units and is_mark(spelling[0]) and symbol not in STRESS_DIGITS:
        host = units.pop()
        units.append(Unit(Kind.PHONE, host.label + spelling, host.sound + spelling))
    else:
        units.append(Unit(Kind.PHONE, spelling, spelling))
