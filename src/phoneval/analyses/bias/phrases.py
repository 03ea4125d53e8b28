"""What a language model keeps saying when it is wrong."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from phoneval.scoring.counts import percent

_SIZES = range(2, 5)
_PHRASES = 20
_CLAUSE_END = re.compile(r"[.,;:!?()\n]+")
_WORD = re.compile(r"\w[\w'’\u0300-\u036f-]*")
_FUNCTION_WORDS = """
    a an the and or but so if as than that this these those there it its it's i i'm i'll we you he
    she they me my his her their is are was were be been has have had do does did not no of in on
    at to for from with by into about which what who when can could may might would will should
    also more very some like let's
"""
_WEAK_ENDS = frozenset(_FUNCTION_WORDS.split())


@dataclass
class Phrase:
    phrase: str
    wrong: int
    """How many wrong answers have it in their reasoning."""
    wrong_share: float | None
    right_share: float | None


def telling_phrases(wrong: Sequence[str], right: Sequence[str]) -> list[Phrase]:
    """Phrases of two to four words, by the number of wrong answers whose reasoning has them."""
    in_wrong, in_right = (
        Counter(phrase for text in texts for phrase in set(_phrases(text)))
        for texts in (wrong, right)
    )
    repeated = (phrase for phrase, count in in_wrong.items() if count >= min(2, len(wrong)))
    chosen: list[str] = []
    for phrase in sorted(repeated, key=lambda x: (-in_wrong[x], -x.count(" "), in_right[x], x)):
        # A part of a longer phrase that never occurs without it says nothing new.
        if not any(f" {phrase} " in f" {x} " and in_wrong[x] == in_wrong[phrase] for x in chosen):
            chosen.append(phrase)
        if len(chosen) == _PHRASES:
            break
    return [
        Phrase(
            phrase,
            in_wrong[phrase],
            percent(in_wrong[phrase], len(wrong)),
            percent(in_right[phrase], len(right)),
        )
        for phrase in sorted(chosen, key=lambda x: (-in_wrong[x], in_right[x]))
    ]


def _phrases(text: str) -> Iterator[str]:
    for clause in _CLAUSE_END.split(unicodedata.normalize("NFC", text).lower()):
        words = _WORD.findall(clause)
        for size in _SIZES:
            for start in range(len(words) - size + 1):
                if _WEAK_ENDS.isdisjoint((words[start], words[start + size - 1])):
                    yield " ".join(words[start : start + size])
