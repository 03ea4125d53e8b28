"""Words and tags that stand among phones without being phones, in any alphabet."""

import re

SILENCE_TAG = "<sil>"
WORD_SEPARATORS = frozenset({"|", "‖", "#", "▁"})

# `pau` and `epi` are left to the label alphabets: in IPA they are ordinary words.
SILENCE_WORDS = frozenset({"sil", "sp", "spn", "nsn", "+spn+", "+nsn+", "!sil"})
_SILENCE_NAMES = {"sil", "silence", "sp", "spn", "nsn", "pau", "pause", "p:", "p", "noise"}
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
    r"|\[(?:unk|UNK|PAD|SIL|SPN|spn|NOISE|noise|silence)\]"
    rf"|\((?:{_LANGUAGE_CODES.replace(' ', '|')})(?:-[a-z0-9-]{{2,12}})?\)"
)
_SILENCE_WORD = "|".join(map(re.escape, sorted(SILENCE_WORDS)))
NOT_PHONES = re.compile(rf"({TAG.pattern}|(?<!\S)(?ai:{_SILENCE_WORD})(?!\S))")


def is_silence(token: str) -> bool:
    lowered = token.lower()
    return lowered in SILENCE_WORDS or (
        lowered[1:-1] in _SILENCE_NAMES and token[0] != "(" and bool(TAG.fullmatch(token))
    )


def set_aside_rule(tag: str) -> str | None:
    """The rule that sets a tag aside, or None if it stands for a phone."""
    if tag.startswith("<<"):
        return "annotation label"
    if tag.startswith("("):
        return "language flag"
    return "decoder tag" if tag[1:-1].lower() in _DECODER_NAMES else None
