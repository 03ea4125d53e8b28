"""Pronouncing dictionaries in CMUdict's format."""

import re
from pathlib import Path

from phoneval.errors import InputError
from phoneval.formats.text import Lines, filled_lines

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
# `#` also starts a word (#HASH-MARK) and ends a phone (h#).
_COMMENT = re.compile(r"^;;;.*|^#(?:\s.*|#.*|$)|\s#.*")
_PROBABILITY = re.compile(r"\d*\.\d+")


def read_lexicon(path: Path) -> dict[str, list[str]]:
    """Each case-folded word's distinct pronunciations, in file order."""
    lexicon: dict[str, list[str]] = {}
    for number, line in filled_lines(Lines(path)):
        entry = _COMMENT.sub("", line)
        if not entry:
            continue
        # With a tab after it, the word may hold spaces.
        word, *rest = entry.split("\t" if "\t" in entry else None, maxsplit=1)
        phones = rest[0].split() if rest else []
        # Kaldi and the Montreal Forced Aligner put probabilities before the phones.
        while phones and _PROBABILITY.fullmatch(phones[0]):
            del phones[0]
        if not phones:
            raise InputError(
                f"{path}:{number}: {word[:40]!r} has no pronunciation. Each line is a word, then "
                "a space or a tab, then its phones."
            )
        variants = lexicon.setdefault(_VARIANT.sub("", word.strip()).casefold(), [])
        if (pronunciation := " ".join(phones)) not in variants:
            variants.append(pronunciation)
    if not lexicon:
        raise InputError(f"{path} holds no pronunciations.")
    return lexicon
