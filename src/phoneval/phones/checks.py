"""Text that is not one transcription in phones, though a reader would find phones in it."""

import re
from collections.abc import Iterator, Sequence

from phoneval.errors import some
from phoneval.phones import tags
from phoneval.phones.symbols import split_marks

_SAMPLED_UTTERANCES = 200
# Text with a space after every phone has about 1.1 phones between spaces, and English words 3.5.
PHONES_PER_WORD = 2

SUSPECT = re.compile(r"[\[({/0-9]|sil")
"""A text without a match has no flaw, and gives `doubts` nothing to say."""
NUMBERS = re.compile(r"\s*-?[0-9]+(?:[\s,]+-?[0-9]+)*\s*")
PRINTED_DATA_FLAW = "is a printed list or object, not a transcript. Join its phones with spaces."

# In X-SAMPA `[`, `{` and `"` can open a transcript, so only a whole item or key counts.
_PRINTED_DATA = re.compile(
    r"""\s*(?:array\(|tensor\()?(?:
        [\[(]+(['"])[^'"]*\1\]?,?\ \[?['"]  # ['k', 'a'
        | \[+(['"])[^'"]+\2\]+\s*$          # ['k a']
        | \((['"])[^'"]+\3,\)\s*$           # ('k a',)
        | \[+\ *-?[0-9]+(?:,?\ +-?[0-9]+)+\]  # [21, 4]
        | \[?\{(['"])\w+\4:\                # {'text':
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


def sample_of(texts: Sequence[str]) -> Sequence[str]:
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


def doubts(ids: Sequence[str], texts: Sequence[str], side: str) -> Iterator[str]:
    """Warnings for IPA that may not be read as its writer meant."""
    numbered = [id_ for id_, text in zip(ids, texts, strict=True) if NUMBERS.fullmatch(text)]
    if numbered:
        yield (
            f"the {side} of {some(numbered)} holds only numbers. They are read as tones, not as "
            "phones. If they are phone ids, decode them first."
        )
    with_sil = [id_ for id_, text in zip(ids, texts, strict=True) if _WORD_SIL.search(text)]
    if with_sil and _is_written_in_words(texts):
        yield (
            f"`sil` in the {side} of {some(with_sil)} is read as silence, but it may be a word. "
            "Write the word as /sil/, and silence as <sil>."
        )


def _is_written_in_words(texts: Sequence[str]) -> bool:
    """Among spaced phones, `sil` cannot be a word of three."""
    tokens = " ".join(tags.NOT_PHONES.sub(" ", text) for text in sample_of(texts)).split()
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
        f"the {side} of {some(ids[position] for position in spelt)} looks like ordinary spelling "
        f"({texts[spelt[0]][:40]!r}), and its letters are scored as IPA. Check that this is the "
        "right column or tier. For words, use --lexicon or --convention tokens."
    )


def _spelt_as_a_whole(texts: Sequence[str]) -> list[int]:
    """For a side with no letter that only IPA has, and many letters that spelling joins."""
    sample = " ".join(sample_of(texts))
    if _IPA_ONLY.search(sample):
        return []
    words = tags.NOT_PHONES.sub(" ", sample).split()
    found = sum(len(word) > 2 and bool(_SPELLING_LETTERS.search(word)) for word in words)
    if found < max(2, _SHARE_OF_SPELT_WORDS * len(words)):
        return []
    return [position for position, text in enumerate(texts) if _SPELLING_LETTERS.search(text)]
