"""Refusing text that is in another alphabet than the one it would be read in."""

import re
from collections.abc import Sequence

from phoneval.errors import InputError
from phoneval.phones import labels, tags
from phoneval.phones.checks import NUMBERS, is_printed_data, sample_of
from phoneval.phones.convention import Convention, Side
from phoneval.phones.labels import Label
from phoneval.phones.mapping import SymbolMap

_SAMPLED_CHARACTERS = 400
_SHARE_OF_LABELS = 0.8
_MISSING_VALUES = {"na", "n/a", "nan", "none", "null"}
_XSAMPA_SIGN = re.compile(r"[A-Z@{}\\&]|_[hjw0>]")


def check_alphabet(texts: Sequence[str], convention: Convention, side: Side) -> None:
    """Judge a side as a whole. A stray symbol is left to the readers, which report it."""
    expected, declared = convention.alphabet_of(side), convention.declared_alphabet(side)
    if expected is None or declared == "ipa":
        return
    sample = sample_of(texts)
    if convention.mapping:
        symbols = SymbolMap(convention.mapping, expected)
        sample = [symbols.apply(text[:_SAMPLED_CHARACTERS], []) for text in sample]
    if expected == "ipa" and _is_plainly_ipa(" ".join(sample)):
        return
    tokenised = [tokens for text in sample if (tokens := _phone_tokens(text))]
    found = _evident_alphabet(tokenised, expected, convention.name) if tokenised else None
    if found is None:
        return
    flag = "--ref-alphabet" if side == "reference" else "--hyp-alphabet"
    advice = {
        "arpabet": f"ARPAbet. Use --convention arpabet, or {flag} arpabet",
        "timit": f"TIMIT labels. Use --convention timit39, or {flag} timit",
        "ipa": f"IPA. Use {flag} ipa",
        "xsampa": f"X-SAMPA or ordinary spelling. Use {flag} xsampa; for words, use "
        "--convention tokens or --lexicon",
        "numbers": "phone id numbers. Decode them to phones first, or use --convention tokens",
        "other": f"something else. Name its alphabet with {flag}, or use --convention tokens",
    }[found]
    override = f" If it really is IPA, say {flag} ipa." if expected == "ipa" else ""
    example = " ".join(tokenised[0])[:40]
    raise InputError(
        f"the {side} ({example!r}) would be read as {expected}, but looks like {advice}.{override}"
    )


def _is_plainly_ipa(text: str) -> bool:
    """A quick test that most IPA passes. The other alphabets are written in ASCII."""
    if "<" in text or "▁" in text or "‖" in text or tags.NO_SOUND in text:
        return False
    tokens = text.split()
    return sum(map(str.isascii, tokens)) < _SHARE_OF_LABELS * len(tokens)


def _phone_tokens(text: str) -> list[str]:
    if text.strip().lower() in _MISSING_VALUES or is_printed_data(text):
        return []
    tokens = tags.TAG.sub(" ", text[:_SAMPLED_CHARACTERS]).split()
    return [each for each in tokens if not tags.is_silence(each) and not tags.set_aside_rule(each)]


def _evident_alphabet(utterances: list[list[str]], expected: str, convention: str) -> str | None:
    tokens = [token for utterance in utterances for token in utterance]
    names = [Label.parse(token).name for token in tokens]
    arpabet = sum(name in labels.ARPABET or name == labels.UNJUDGED for name in names)
    timit_only = sum(name in _TIMIT_ONLY for name in names)
    known = (arpabet + timit_only) / len(tokens)
    non_ascii = sum(not token.isascii() for token in tokens) / len(tokens)

    if expected != "ipa" and non_ascii > 0.2:
        return "ipa"
    if expected in ("arpabet", "timit"):
        if expected == "arpabet" and any(name in _TIMIT_SIGNS for name in names):
            # Read as ARPAbet, a closure and its release would be two stops.
            doubled = convention == "arpabet" and labels.RELEASED_CLOSURE.search(" ".join(tokens))
            return "timit" if doubled or timit_only > 0.1 * len(tokens) else None
        return "other" if known < 0.5 else None

    # Single letters are labels and IPA alike, so only a longer label is evidence.
    # In X-SAMPA, which the user has named, so are diphthongs such as OY.
    evident = _ALL_LABELS - _XSAMPA_DIPHTHONGS if expected == "xsampa" else _ALL_LABELS
    long_labels = sum(len(name) > 1 and name in evident for name in names)
    are_labels = known >= _SHARE_OF_LABELS and long_labels >= 0.1 * len(tokens)
    if are_labels and (len(tokens) > 1 or _is_label(tokens)):
        return "timit" if any(name in _TIMIT_SIGNS for name in names) else "arpabet"
    numbered = sum(bool(NUMBERS.fullmatch(" ".join(each))) for each in utterances)
    if expected == "ipa" and numbered >= _SHARE_OF_LABELS * len(utterances):
        return "numbers"
    # `prism` scores any text and says what it lost, so it takes more than a line to refuse one.
    if expected == "ipa" and not non_ascii and (convention != "prism" or len(utterances) >= 5):
        texts = (tags.POSITION_SUFFIX.sub("", " ".join(each)) for each in utterances)
        signs = sum(bool(_XSAMPA_SIGN.search(text)) for text in texts)
        return "xsampa" if signs > 0.3 * len(utterances) else None
    return None


def _is_label(tokens: list[str]) -> bool:
    """One token such as `ay` or `en` may be an IPA word; `AY1` may not."""
    return bool(Label.parse(tokens[0]).stress)


_TIMIT_ONLY = (
    labels.TIMIT.keys() - labels.ARPABET.keys() | labels.TIMIT_SILENCES | labels.FOLDED_CLOSURES
)
_TIMIT_SIGNS = {*labels.CLOSURES, "h#"}
_ALL_LABELS = labels.ARPABET.keys() | _TIMIT_ONLY
_XSAMPA_DIPHTHONGS = {"ae", "ao", "aw", "ay", "ey", "ow", "oy"}
