"""References made from words and a pronouncing dictionary."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from phoneval.errors import InputError, some
from phoneval.phones.convention import Convention
from phoneval.phones.reading import split_phones
from phoneval.scoring.alignment import refuse_too_long
from phoneval.scoring.inputs import Paired

Lexicon = Mapping[str, str | Sequence[str]]
"""Each word's pronunciation, or its variants with the usual one first."""

_LISTED_WORDS = 200
_BLOCK = 200
_DASHES = re.compile(r"[—–]|--")
# `[noise]` is not the word "noise".
_MARKER = re.compile(r"<.+>|\[.+\]|\{.+\}")
_OUTER_PUNCTUATION = re.compile(r"^[^\w']+|[^\w'\u0300-\u036f]+$")


def pronounce(texts: Paired, lexicon: Lexicon, convention: Convention) -> Paired:
    """Replace each reference's words by the variants that lie nearest to its hypothesis."""
    variants = {
        _folded(word): [spelt] if isinstance(spelt, str) else list(spelt)
        for word, spelt in lexicon.items()
        if spelt
    }
    sentences = [_words(text, variants) for text in texts.references]
    unknown: dict[str, str] = {}
    for id_, words in zip(texts.ids, sentences, strict=True):
        for word in words:
            if word not in variants:
                unknown.setdefault(word, id_)
    if unknown:
        listed = some((f"{word} (in {id_})" for word, id_ in unknown.items()), _LISTED_WORDS)
        raise InputError(f"the lexicon lacks {len(unknown):,} of the reference's words: {listed}")

    phones_of = cache(lambda variant: split_phones(variant, convention))
    boundary = convention.word_separator
    references = []
    for id_, words, hypothesis in zip(texts.ids, sentences, texts.hypotheses, strict=True):
        choices = [[phones_of(variant) for variant in variants[word]] for word in words]
        heard = split_phones(hypothesis, convention, "hypothesis")
        refuse_too_long(sum(len(word[0]) for word in choices), f"the reference of {id_}")
        refuse_too_long(len(heard), f"the hypothesis of {id_}")
        chosen = zip(words, _nearest_variants(choices, heard), strict=True)
        references.append(boundary.join(variants[word][number] for word, number in chosen))
    return texts._replace(references=references)


def _folded(word: str) -> str:
    return unicodedata.normalize("NFC", word).casefold().replace("’", "'")


def _words(text: str, known: Mapping[str, object]) -> list[str]:
    words = []
    for token in _DASHES.sub(" ", _folded(text)).split():
        bare = _OUTER_PUNCTUATION.sub("", token)
        unquoted = _OUTER_PUNCTUATION.sub("", bare.strip("'"))
        if _MARKER.fullmatch(token):
            words.append(token)
        elif any(each.isalnum() for each in token) or token in known:
            words.append(next((each for each in (token, bare) if each in known), unquoted))
        elif any(unicodedata.category(each)[0] == "S" or each in "&%@#" for each in token):
            words.append(token)
    return words


def _nearest_variants(choices: list[list[list[str]]], heard: list[str]) -> list[int]:
    """The variant of each word that gives the fewest edits in all; the earlier one on a tie."""
    if all(len(variants) == 1 for variants in choices):
        return [0] * len(choices)
    numbers = {phone: number for number, phone in enumerate(set(heard))}
    hypothesis = np.array([numbers[phone] for phone in heard], np.int32)
    backwards = hypothesis[::-1].copy()

    # A row holds each edit distance less its column's number, so an insertion adds nothing.
    def extend(row: np.ndarray, phones: list[str], against: np.ndarray) -> np.ndarray:
        for phone in phones:
            best = row + 1
            np.minimum(best[1:], row[:-1] - (against == numbers.get(phone, -1)), out=best[1:])
            row = np.minimum.accumulate(best)
        return row

    def rests(words: list[list[list[str]]], after: np.ndarray) -> list[np.ndarray]:
        """From each word on, and after the last, the least costs against the hypothesis's end."""
        rows = [after]
        for variants in reversed(words):
            rows.append(np.min([extend(rows[-1], each[::-1], backwards) for each in variants], 0))
        return rows[::-1]

    # Rows are kept for one block of words at a time, or a long utterance would take gigabytes.
    blocks = [choices[start : start + _BLOCK] for start in range(0, len(choices), _BLOCK)]
    row = np.zeros(len(heard) + 1, np.int32)
    afters = [row]
    for block in reversed(blocks[1:]):
        afters.append(rests(block, afters[-1])[0])
    chosen = []
    for block in blocks:
        for variants, rest in zip(block, rests(block[1:], afters.pop()), strict=True):
            rows = [extend(row, phones, hypothesis) for phones in variants]
            chosen.append(int(np.argmin([(each + rest[::-1]).min() for each in rows])))
            row = rows[chosen[-1]]
    return chosen
