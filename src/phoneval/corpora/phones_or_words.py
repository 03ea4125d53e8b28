"""Telling a transcript of phones from one of words, since Kaldi's `text` may be either."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import Literal

_PHONE_LABELS = frozenset(
    "aa ae ah ao aw ax ax-h axr ay b bcl ch cl d dcl dh dx eh el em en eng epi er err ey f g gcl "  # noqa: SIM905
    "h# hh hv ih ix iy jh k kcl l m n ng nx ow oy p pau pcl q r s sh sil sp spn t tcl th uh uw ux "
    "v vcl w y z zh".split()
)
_IPA_ONLY = re.compile("[ɐ-ʯʰ-ʸˀˈˌːˑ˞-˩\u0361]")
_LATIN_OR_IPA = re.compile("[a-zæðøħŋœǀ-ǃɐ-ʯβθχ]")
_NEARLY_ALL = 0.95


def looks_like(texts: Collection[str]) -> Literal["phones", "unspaced ipa", "words"]:
    """`unspaced ipa` is a guess: some spellings use IPA letters too."""
    tokens = Counter(token for text in texts for token in text.split())
    for is_phone in (_is_label, _is_one_letter):
        if sum(n for token, n in tokens.items() if is_phone(token)) >= _NEARLY_ALL * tokens.total():
            return "phones"
    with_ipa = sum(bool(_IPA_ONLY.search(text)) for text in texts)
    if 4 * with_ipa < len(texts):
        return "words"
    letters = sum(len(_letters(token)) * count for token, count in tokens.items())
    return "phones" if letters < 1.5 * tokens.total() else "unspaced ipa"


def _is_label(token: str) -> bool:
    return token.lower().rstrip("012") in _PHONE_LABELS


def _is_one_letter(token: str) -> bool:
    return bool(_LATIN_OR_IPA.fullmatch(_letters(token)))


def _letters(token: str) -> str:
    """Without marks and modifiers."""
    decomposed = unicodedata.normalize("NFD", token)
    return "".join(each for each in decomposed if unicodedata.category(each) in ("Ll", "Lu", "Lo"))
