"""Words and tags that stand among phones without being phones, in any alphabet.

The list is closed, and docs/conventions.md gives all of it. Other text in brackets is speech.
"""

import re
from collections.abc import Iterable

SILENCE_TAG = "<sil>"
WORD_SEPARATORS = frozenset({"|", "‖", "#", "▁", "<space>"})
NO_SOUND = "∅"

# `pau` and `epi` are left to the label alphabets: in IPA they are ordinary words.
SILENCE_WORDS = frozenset({"sil", "sp", "spn", "nsn", "+spn+", "+nsn+", "!sil"})
UNTRANSCRIBED_WORDS = frozenset({"xxx", "yyy"})
"""CHAT's words for speech that could not be made out."""
WHOLE_WORDS = SILENCE_WORDS | UNTRANSCRIBED_WORDS
_SILENCE_NAMES = {"sil", "silence", "sp", "spn", "nsn", "pau", "pause", "p:", "pː", "p", "noise"}
_NOISES = {"[laughter]", "[laugh]", "[cough]", "<usb>", "<nib>"}
_DECODER_NAMES = {"s", "/s", "pad", "blk", "blank", "eps", "sos", "eos", "sos/eos"}
_LANGUAGE_CODES = (
    "af am an ar as az ba be bg bn bs ca cmn cs cy da de el en eo es et eu fa fi fr ga gd gn grc "
    "gu hak haw he hi hr ht hu hy ia id io is it ja ka kk kl kn ko kok ku ky la lb lt lv mi mk ml "
    "mr ms mt my nb ne nl om or pa pap pl pt qu ro ru sd shn si sk sl sq sr sv sw ta te th tk tn "
    "tr tt ug uk ur uz vi yue zh"
)

# Square brackets also enclose transcriptions, so only names that are no IPA count as tags there.
TAG = re.compile(
    r"<<[^<>\s]*>[^<>\s]*>|<[^<>\s]+>"
    r"|\[(?:unk|UNK|PAD|SIL|SPN|spn|NOISE|noise|silence|(?ai:laughter|laugh|cough))\]"
    rf"|\((?:{_LANGUAGE_CODES.replace(' ', '|')})(?:-[a-z0-9-]{{2,12}})?\)"
)
POSITION_SUFFIX = re.compile(r"_[BIES](?!\S)")
"""Kaldi's marks for a phone at the beginning, inside, at the end, or alone in its word."""


def _any_word(words: Iterable[str]) -> str:
    choices = "|".join(map(re.escape, sorted(words)))
    return rf"(?<!\S)(?ai:{choices})(?=(?:_[BIES])?(?!\S))"


NOT_PHONES = re.compile(rf"({TAG.pattern}|{_any_word(WHOLE_WORDS)})")
UNTRANSCRIBED = re.compile(_any_word(UNTRANSCRIBED_WORDS))


# Users are warned of these two: speech is left out, and `(ta)` may be an optional syllable.
UNTRANSCRIBED_RULE = "untranscribed speech, not scored"
LANGUAGE_FLAG_RULE = "language flag"


def is_silence(token: str) -> bool:
    lowered = token.lower()
    return lowered in SILENCE_WORDS or (
        lowered[1:-1] in _SILENCE_NAMES and token[0] != "(" and bool(TAG.fullmatch(token))
    )


def set_aside_rule(token: str) -> str | None:
    """The rule that sets a token aside, or None if it is a phone or silence."""
    lowered = token.lower()
    if token in WORD_SEPARATORS:
        return "boundary or bracket"
    if token == NO_SOUND:
        return "no sound"
    if lowered in UNTRANSCRIBED_WORDS:
        return UNTRANSCRIBED_RULE
    if not TAG.fullmatch(token):
        return None
    if lowered in _NOISES:
        return "noise"
    if token.startswith("<<"):
        return "annotation label"
    if token.startswith("("):
        return LANGUAGE_FLAG_RULE
    return "decoder tag" if lowered[1:-1] in _DECODER_NAMES else None
