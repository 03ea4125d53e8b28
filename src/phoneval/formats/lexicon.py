"""Pronouncing dictionaries in CMUdict's format."""

import re
from collections.abc import Iterator
from pathlib import Path

from phoneval.errors import InputError
from phoneval.formats.text import Lines, filled_lines

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
# `#` also starts a word (#HASH-MARK) and ends a phone (h#).
_COMMENT = re.compile(r"^;;;.*|^#(?:\s.*|#.*|$)|\s#.*")
_NUMBER = r"(?:\d*\.\d+(?:e-\d+)?|\de-\d+)"
# Kaldi and the Montreal Forced Aligner put probabilities before the phones. A bare 1 or 0 is one
# only in a column of them, since in X-SAMPA it is a vowel.
_PROBABILITIES = re.compile(rf"(?:(?:{_NUMBER}|[01](?=\t|\s+{_NUMBER}\s))(?:\s+|$))*")
_PROBABILITY = re.compile(rf"(?:{_NUMBER}|[01])\s+")
_BETWEEN_VARIANTS = re.compile(r"(?<=[/\]])\s*[,;]\s*(?=[/\[])")
# A comma that opens a word or a syllable is a typist's secondary stress.
_SECOND_FIELD = re.compile(r"\t|[^\s./\[-][,;]|\s[~,;]\s")


def read_lexicon(path: Path) -> dict[str, list[str]]:
    """Each case-folded word's distinct pronunciations, in file order."""
    entries = list(_entries(path))
    if not entries:
        raise InputError(f"{path} holds no pronunciations.")
    is_weighted = all(_PROBABILITY.match(rest) for _, _, rest in entries)
    lexicon: dict[str, list[str]] = {}
    for number, word, rest in entries:
        phones = _PROBABILITIES.sub("", rest.split(maxsplit=1)[1] if is_weighted else rest, count=1)
        if not phones:
            raise InputError(
                f"{path}:{number}: {word[:40]!r} has no pronunciation. Each line is a word, then "
                "a space or a tab, then its phones."
            )
        variants = lexicon.setdefault(_VARIANT.sub("", word).casefold(), [])
        for written in _BETWEEN_VARIANTS.split(phones):
            if _SECOND_FIELD.search(written):
                raise InputError(
                    f"{path}:{number}: {written[:40]!r} seems to be more than one pronunciation. "
                    "Give each variant its own line, with no column after the phones."
                )
            if (pronunciation := " ".join(written.split())) not in variants:
                variants.append(pronunciation)
    return lexicon


def _entries(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each line's number, its word, and all that follows the word."""
    for number, line in filled_lines(Lines(path)):
        if entry := _COMMENT.sub("", line):
            # With a tab after it, the word may hold spaces.
            word, *rest = entry.split("\t" if "\t" in entry else None, maxsplit=1)
            yield number, word.strip(), "".join(rest).strip()
