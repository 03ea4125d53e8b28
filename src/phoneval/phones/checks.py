"""Text in which a reader would find the wrong phones: another alphabet, or no transcription."""

import re
from collections.abc import Iterator, Sequence

from phoneval.errors import InputError, first_few
from phoneval.phones import labels, tags
from phoneval.phones.convention import Convention, Side
from phoneval.phones.labels import ParsedLabel
from phoneval.phones.reading import SymbolMap
from phoneval.phones.symbols import split_marks

_SAMPLED_UTTERANCES = 200
# Text with a space after every phone has about 1.1 phones between spaces, and English words 3.5.
PHONES_PER_WORD = 2

SUSPECT = re.compile(r"[\[({/0-9]|sil")
"""A text without a match has no flaw, and gives `doubts` nothing to say."""
_NUMBERS = re.compile(r"\s*-?[0-9]+(?:[\s,]+-?[0-9]+)*\s*")
PRINTED_DATA_FLAW = "is a printed list or object, not a transcript. Join its phones with spaces."

# In X-SAMPA `[`, `{` and `"` can open a transcript, so only a whole item or key counts.
_PRINTED_DATA = re.compile(
    r"""\s*(?:array\(|tensor\()?(?:
        [\[(]+(['"])[^'"]*\1\]?,?\ \[?['"]  # ['k', 'a'
        | \[+(['"])[^'"]+\2\]+\s*$          # ['k a']
        | \((['"])[^'"]+\3,\)\s*$           # ('k a',)
        | \[+\ *-?[0-9]+(?:,?\ +-?[0-9]+)+\]  # [21, 4]
        | \[?\{(['"])\w+\4:\                # {'text':
        | [\[(]+np\.\w+\(                   # [np.str_('k'), as NumPy 2 prints its items
    )""",
    re.VERBOSE,
)
_TRANSCRIPTION = r"(?:/[^/]+/|\[[^\[\]]+\])"
_VARIANTS = re.compile(rf"\s*{_TRANSCRIPTION}(?:\s*(?:[,;~]|or)\s*{_TRANSCRIPTION})+\s*")
_WORD_SIL = re.compile(r"(?<!\S)sil(?!\S)")

_IPA_ONLY = re.compile("[æðøħŋœǀ-ǃɐ-˿βθχ]")
_ENGLISH_WORD = re.compile(
    r"\b(?:the|that|this|with|they|there|what|which|she|you|have|would|should)\b", re.IGNORECASE
)
_SPELLING_LETTERS = re.compile(r"[cgpstw]h|c[aeiou]|ck|qu|ee|oo|ea|ou|ll|ng\b|[a-z]y\b", re.I)
_SHARE_OF_SPELT_WORDS = 0.2

_SAMPLED_CHARACTERS = 400
_SHARE_OF_LABELS = 0.8
_MISSING_VALUES = {"na", "n/a", "nan", "none", "null"}
_XSAMPA_SIGN = re.compile(r"[A-Z@{}\\&]|_[hjw0>]")
_TIMIT_ONLY = (
    labels.TIMIT.keys() - labels.ARPABET.keys() | labels.TIMIT_SILENCES | labels.FOLDED_CLOSURES
)
_TIMIT_SIGNS = {*labels.CLOSURES, "h#"}
_ALL_LABELS = labels.ARPABET.keys() | _TIMIT_ONLY
_XSAMPA_DIPHTHONGS = {"ae", "ao", "aw", "ay", "ey", "ow", "oy"}


def _sample_of(texts: Sequence[str]) -> Sequence[str]:
    """Enough of a side's texts to judge it as a whole."""
    return texts[:: len(texts) // _SAMPLED_UTTERANCES + 1]


def is_printed_data(text: str) -> bool:
    """Whether a program printed a list or an object in place of its phones."""
    return bool(_PRINTED_DATA.match(text))


def flaws(texts: Sequence[str], alphabet: str | None) -> Iterator[tuple[int, str]]:
    """The position of each text that cannot be scored, and what is wrong with it."""
    for position, text in enumerate(texts):
        if is_printed_data(text):
            flaw = PRINTED_DATA_FLAW
        elif alphabet and _VARIANTS.fullmatch(text) and not tags.TAG.search(text):
            flaw = "holds more than one pronunciation. Keep one, or list the variants in --lexicon."
        else:
            continue
        yield position, f"({text[:40]!r}) {flaw}"


def refuse_flaws(
    ids: Sequence[str], texts: Sequence[str], convention: Convention, side: Side
) -> None:
    for position, flaw in flaws(texts, convention.alphabet_of(side)):
        raise InputError(f"the {side} of {ids[position]} {flaw}")


def check_references(texts: Sequence[str], convention: Convention) -> None:
    """Refuse now what scoring would refuse after hours of inference."""
    for _, flaw in flaws(texts, convention.alphabet_of("reference")):
        raise InputError(f"a reference {flaw}")
    check_alphabet(texts, convention, "reference")


def doubts(ids: Sequence[str], texts: Sequence[str], side: str) -> Iterator[str]:
    """Warnings for IPA that may not be read as its writer meant."""
    numbered = [id_ for id_, text in zip(ids, texts, strict=True) if _NUMBERS.fullmatch(text)]
    if numbered:
        yield (
            f"the {side} of {first_few(numbered)} holds only numbers. They are read as tones, "
            "not as phones. If they are phone ids, decode them first."
        )
    with_sil = [id_ for id_, text in zip(ids, texts, strict=True) if _WORD_SIL.search(text)]
    if with_sil and _is_written_in_words(texts):
        yield (
            f"`sil` in the {side} of {first_few(with_sil)} is read as silence, "
            "but it may be a word. Write the word as /sil/, and silence as <sil>."
        )


def _is_written_in_words(texts: Sequence[str]) -> bool:
    """Among spaced phones, `sil` cannot be a word of three."""
    tokens = " ".join(tags.NOT_PHONES.sub(" ", text) for text in _sample_of(texts)).split()
    letters = sum(each.isalpha() for token in tokens for each in split_marks(token)[0])
    return letters >= PHONES_PER_WORD * len(tokens)


def spelling_warning(ids: Sequence[str], texts: Sequence[str], side: str) -> str | None:
    """Lower-case spelling is made of IPA letters, so it would be scored with no complaint."""
    spelt = None
    if any(map(str.isascii, texts)):
        plain = [position for position, text in enumerate(texts) if text.isascii()]
        spelt = [each for each in plain if " " in texts[each] and _ENGLISH_WORD.search(texts[each])]
    if not spelt and not _IPA_ONLY.search(texts[0]):
        spelt = _spelt_as_a_whole(texts)
    if not spelt:
        return None
    return (
        f"the {side} of {first_few(ids[position] for position in spelt)} looks like ordinary "
        f"spelling ({texts[spelt[0]][:40]!r}), and its letters are scored as IPA. Check that this "
        "is the right column or tier. For words, use --lexicon or --convention tokens."
    )


def _spelt_as_a_whole(texts: Sequence[str]) -> list[int]:
    """For a side with no letter that only IPA has, and many letters that spelling joins."""
    sample = " ".join(_sample_of(texts))
    if _IPA_ONLY.search(sample):
        return []
    words = tags.NOT_PHONES.sub(" ", sample).split()
    found = sum(len(word) > 2 and bool(_SPELLING_LETTERS.search(word)) for word in words)
    if found < max(2, _SHARE_OF_SPELT_WORDS * len(words)):
        return []
    return [position for position, text in enumerate(texts) if _SPELLING_LETTERS.search(text)]


def check_alphabet(texts: Sequence[str], convention: Convention, side: Side) -> None:
    """Judge a side as a whole. A stray symbol is left to the readers, which report it."""
    expected, declared = convention.alphabet_of(side), convention.declared_alphabet(side)
    if expected is None or declared == "ipa":
        return
    sample = _sample_of(texts)
    if mapping := convention.mapping_of(side):
        symbols = SymbolMap(mapping, expected)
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
    names = [ParsedLabel.parse(token).name for token in tokens]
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
    numbered = sum(bool(_NUMBERS.fullmatch(" ".join(each))) for each in utterances)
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
    return bool(ParsedLabel.parse(tokens[0]).stress)
