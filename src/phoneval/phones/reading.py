"""From a side's text to a convention's phones: map, convert, read and assemble."""

import re
from collections.abc import Callable
from functools import lru_cache, partial

from phoneval.phones import alphabets, tags
from phoneval.phones.convention import Convention, Side
from phoneval.phones.ipa import IpaReader, WrittenUnitsReader, mark_spacing
from phoneval.phones.labels import LabelReader, TokenReader
from phoneval.phones.mapping import SymbolMap
from phoneval.phones.prism import PrismReader
from phoneval.phones.units import Note, Reader, assemble

Rewrite = Callable[[str, list[Note]], str]

_CONVERSION_MARKUP = re.compile(rf"{tags.TAG.pattern}|(?<!\S)(?:\||sil|spn|xxx|yyy)(?!\S)|[ˈˌ]")


@lru_cache(maxsize=64)
def reader_for(convention: Convention) -> Reader:
    if convention.name == "ipa":
        return (WrittenUnitsReader if convention.units == "written" else IpaReader)(convention)
    if convention.name == "prism":
        return PrismReader(convention)
    return (TokenReader if convention.name == "tokens" else LabelReader)(convention)


@lru_cache(maxsize=64)
def rewrites_for(convention: Convention, side: Side) -> tuple[Rewrite, ...]:
    """The steps that bring a side's text into the form that the convention's reader takes."""
    source, target = convention.alphabet_of(side), convention.alphabet
    steps: list[Rewrite] = []
    if convention.mapping:
        steps.append(SymbolMap(convention.mapping, source).apply)
    if source == "xsampa" or (target == "ipa" and source != "ipa"):
        steps.append(partial(_to_ipa, str(source)))
        if convention.name == "prism":
            steps.append(_without_markup)
    if source in ("ipa", "xsampa") and target != "ipa":
        steps.append(alphabets.convert_to_labels)
    elif source == "timit" and target == "arpabet":
        steps.append(alphabets.join_closures)
    if convention.name == "ipa" and convention.units == "written":
        always_spaced = source in ("arpabet", "timit")
        steps.append(lambda text, _: f"{text} " if always_spaced else mark_spacing(text))
    return tuple(steps)


def _to_ipa(alphabet: str, text: str, notes: list[Note]) -> str:
    return alphabets.convert_to_ipa(text, alphabet, notes)


def _without_markup(ipa: str, notes: list[Note]) -> str:
    """`prism` would score the letters of a tag, which are our conversion's and not the user's."""
    for markup in _CONVERSION_MARKUP.findall(ipa):
        if tags.is_silence(markup):
            notes.append(Note("set aside", "silence", markup))
        elif markup in "ˈˌ":
            notes.append(Note("set aside", "stress", markup))
        elif markup != "|":
            notes.append(Note("lost", "no phone in IPA", markup))
    return _CONVERSION_MARKUP.sub("", ipa)


def split_phones(
    text: str, convention: str | Convention = "ipa", side: Side = "reference"
) -> list[str]:
    """The phones of one text, exactly as they are scored."""
    convention = Convention.of(convention)
    reader = reader_for(convention)
    for rewrite in rewrites_for(convention, side):
        text = rewrite(text, [])
    units = reader.read(reader.settle(text, [])).units
    return [reader.scored_label(unit) for unit in assemble(units, reader).phones]


def label_phones(label: str, convention: Convention, side: Side = "reference") -> list[str]:
    """The phones of a cell or an interval, which under `--units written` is a token of its own."""
    return split_phones(label + label_ending(convention), convention, side)


def label_ending(convention: Convention) -> str:
    """Under `--units written`, a boundary, without which a lone label would be split."""
    return " |" if convention.name == "ipa" and convention.units == "written" else ""
