"""A user's own replacements, made before any other rule."""

import re
import unicodedata
from collections.abc import Mapping

from phoneval.phones.labels import VOWELS, Label
from phoneval.phones.units import Note


class SymbolMap:
    """Replaces whole tokens in a label alphabet, and the longest match anywhere in the others."""

    def __init__(self, mapping: Mapping[str, str], alphabet: str | None) -> None:
        self.alphabet = alphabet
        self.replacements = {self._key(old): new for old, new in mapping.items()}
        longest_first = sorted(self.replacements, key=len, reverse=True)
        anywhere = "|".join(map(re.escape, longest_first))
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
            return replacement

        return self.pattern.sub(replace, self._key(text) if self.alphabet == "ipa" else text)

    def _replacement(self, symbol: str) -> str | None:
        exact = self.replacements.get(self._key(symbol))
        if exact is not None or self.alphabet not in ("arpabet", "timit"):
            return exact
        label = Label.parse(symbol)
        new = self.replacements.get(label.name + label.stress, self.replacements.get(label.name))
        if new is None:
            return None
        return new + label.stress * (new.lower() in VOWELS) + " |" * label.ends_word
