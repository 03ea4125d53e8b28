"""Telling a transcript of phones from one of words, since Kaldi's `text` may be either."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import Literal

from phoneval.phones.labels import FOLDED_CLOSURES, TIMIT, UNJUDGED, Label

_PHONE_LABELS = {*TIMIT, *FOLDED_CLOSURES, UNJUDGED}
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
    label = Label.parse(token)
    return label.name in _PHONE_LABELS or label.is_silence


def _is_one_letter(token: str) -> bool:
    return bool(_LATIN_OR_IPA.fullmatch(_letters(token)))


def _letters(token: str) -> str:
    """Without marks and modifiers."""
    decomposed = unicodedata.normalize("NFD", token)
    return "".join(each for each in decomposed if unicodedata.category(each) in ("Ll", "Lu", "Lo"))
