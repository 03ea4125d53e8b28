"""ARPAbet and TIMIT labels: how they are written, and the IPA that they stand for."""

import re
from typing import NamedTuple

from phoneval.phones import tags


def table_of(text: str) -> dict[str, str]:
    """Read `key=value` pairs; `+` stands for a space in a value."""
    pairs = (pair.split("=") for pair in text.split())
    return {key: value.replace("+", " ") for key, value in pairs}


_VOWELS = table_of(
    "aa=ɑ ae=æ ah=ʌ ao=ɔ aw=aʊ ay=aɪ eh=ɛ er=ɜ˞ ey=eɪ ih=ɪ iy=i ow=oʊ oy=ɔɪ uh=ʊ uw=u"
)
_TIMIT_VOWELS = table_of("ax=ə ax-h=ə̥ axr=ə˞ ix=ɨ ux=ʉ")
ARPABET = (
    _VOWELS
    | table_of("ch=t͡ʃ dh=ð g=ɡ hh=h jh=d͡ʒ ng=ŋ r=ɹ sh=ʃ th=θ y=j zh=ʒ")
    | {letter: letter for letter in "bdfklmnpstvwz"}
)
CLOSURES = {f"{stop}cl": ARPABET[stop] + "\u031a" for stop in "bdgptk"}
TIMIT = ARPABET | _TIMIT_VOWELS | CLOSURES | table_of("dx=ɾ nx=ɾ̃ el=l̩ em=m̩ en=n̩ eng=ŋ̩ hv=ɦ q=ʔ")
VOWELS = frozenset(_VOWELS | _TIMIT_VOWELS)
TIMIT_SILENCES = frozenset({"h#", "pau", "epi"})
FOLDED_CLOSURES = frozenset({"cl", "vcl"})
UNJUDGED = "err"
"""L2-ARCTIC's label for a phone that its annotators could not identify."""
REDUCED = {"ah": "ax", "er": "axr"}
"""Without stress these two are other vowels."""

_LABEL = re.compile(r"(.+?)([012])?(?:_([bies]))?", re.DOTALL)
# A word may end between a closure and its release.
RELEASED_CLOSURE = re.compile(
    "|".join(
        rf"(?<!\S){stop}cl(?:_[bies])?(?=\s+(?:\|\s+)?(?:{release})(?:_[bies])?(?!\S))"
        for stop, release in table_of("b=b d=d|jh g=g k=k p=p t=t|ch").items()
    ),
    re.IGNORECASE,
)


class Label(NamedTuple):
    name: str
    stress: str
    position: str
    """Kaldi's word position: `b`, `i`, `e` or `s`."""

    @classmethod
    def parse(cls, token: str) -> "Label":
        found = _LABEL.fullmatch(token.lower())
        assert found, "every token matches"
        name, stress, position = found.groups("")
        if stress and name not in VOWELS:
            name, stress = name + stress, ""
        return cls(name, stress, position)

    @property
    def ends_word(self) -> bool:
        return self.position in ("e", "s")

    @property
    def is_silence(self) -> bool:
        return self.name in TIMIT_SILENCES or tags.is_silence(self.name)

    @property
    def timit_name(self) -> str:
        return REDUCED.get(self.name, self.name) if self.stress == "0" else self.name
