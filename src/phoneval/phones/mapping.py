"""A user's own replacements, made before any other rule."""

import re
import unicodedata
from collections.abc import Mapping
from itertools import takewhile

from phoneval.phones import tags
from phoneval.phones.features import is_mark
from phoneval.phones.labels import VOWELS, Label
from phoneval.phones.symbols import respelt
from phoneval.phones.units import Note

_MOST_MARKS = 8


def _without_marks_of(following: str, replacement: str) -> str:
    """The replacement, less any mark on its last letter that the text goes on to give it."""
    present = set(takewhile(is_mark, "".join(map(respelt, following))))
    spelling = unicodedata.normalize("NFD", replacement)
    marks = "".join(takewhile(is_mark, reversed(spelling)))[::-1]
    return spelling.removesuffix(marks) + "".join(mark for mark in marks if mark not in present)


def _symbol_pattern(symbol: str) -> str:
    """Either g matches, and c does not match half of a decomposed ç."""
    return re.escape(symbol).replace("ɡ", "[gɡ]") + "(?!\u0327)" * symbol.endswith("c")


class SymbolMap:
    """Replaces whole tokens in a label alphabet, and the longest match anywhere in the others.

    A replacement never doubles what the text already has: under p → pʰ, pʰ stays as it is.
    """

    def __init__(self, mapping: Mapping[str, str], alphabet: str | None) -> None:
        self.alphabet = alphabet
        self.replacements = {self._key(old): new for old, new in mapping.items()}
        finished = [
            self._key(new) for old, new in self.replacements.items() if old in self._key(new)
        ]
        longest_first = sorted([*self.replacements, *finished], key=len, reverse=True)
        # A tag or a word for silence is replaced whole or not at all. In X-SAMPA it is a token.
        tag = tags.NOT_PHONES.pattern
        whole = rf"(?<!\S){tag}(?!\S)" if alphabet == "xsampa" else tag
        anywhere = "|".join([whole, *map(_symbol_pattern, longest_first)])
        self.pattern = re.compile(anywhere if alphabet in ("ipa", "xsampa") else r"\S+")

    def _key(self, symbol: str) -> str:
        if self.alphabet == "ipa":
            return unicodedata.normalize("NFD", symbol).replace("g", "ɡ")
        return symbol.lower() if self.alphabet in ("arpabet", "timit") else symbol

    def apply(self, text: str, notes: list[Note]) -> str:
        def replace(found: re.Match[str]) -> str:
            replacement = self._replacement(found[0])
            if replacement is None:
                return found[0]
            notes.append(Note("repaired", "your mapping", found[0]))
            if is_ipa:
                following = found.string[found.end() : found.end() + _MOST_MARKS]
                return _without_marks_of(following, replacement)
            return replacement

        is_ipa = self.alphabet == "ipa"
        return self.pattern.sub(replace, unicodedata.normalize("NFD", text) if is_ipa else text)

    def _replacement(self, symbol: str) -> str | None:
        exact = self.replacements.get(self._key(symbol))
        if exact is not None or self.alphabet not in ("arpabet", "timit"):
            return exact
        label = Label.parse(symbol)
        new = self.replacements.get(label.name + label.stress, self.replacements.get(label.name))
        if new is None:
            return None
        return new + label.stress * (new.lower() in VOWELS) + " |" * label.ends_word
