"""A linguist's own phone inventories."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from phoneval.errors import InputError, some, warn
from phoneval.formats.tables import read_table
from phoneval.formats.text import filled_lines, read_text
from phoneval.phones.convention import Convention
from phoneval.phones.mismatch import check_alphabet
from phoneval.phones.reading import label_phones, reader_for
from phoneval.scoring.audit import audit_warnings
from phoneval.scoring.encoding import EncodedSide, PhoneIndex

ANY_LANGUAGE = ""
# The last of each is PHOIBLE's.
_PHONE_COLUMNS = ("phones", "phone", "inventory", "ipa", "phonemes", "phoneme")
_LANGUAGE_COLUMNS = ("language", "lang", "iso", "iso6393")
_OTHER_LANGUAGE_COLUMN = re.compile(r"lang|iso(?![a-z])|isocode|glotto")
_COMMENT = re.compile(r"(?<!\S)#.*")
_SEPARATORS = re.compile(r'[\s,;"]+')
_HEADER_WORD = re.compile(rf"\b(?:{'|'.join(_PHONE_COLUMNS)}|language)\b", re.IGNORECASE)


def read_phone_lists(path: Path) -> dict[str, list[str]]:
    """Entries by language from a table, or under ANY_LANGUAGE from a plain list."""
    lines = list(filled_lines(_COMMENT.sub("", read_text(path)).split("\n")))
    if not any(_HEADER_WORD.search(line) for _, line in lines):
        for number, line in lines:
            if word := re.search(r"[A-Z][a-z]{3,}|[a-z]{5,}", line):
                raise InputError(
                    f"{path}:{number}: {word[0]!r} is no phone. Give phones alone, with # before a "
                    "comment, or a table with the columns language and phones."
                )
        return {ANY_LANGUAGE: [entry for _, line in lines for entry in entries_of(line)]}
    table = read_table(path)
    phones = next((name for name in _PHONE_COLUMNS if name in table.columns), "phones")
    named = [*_LANGUAGE_COLUMNS, *filter(_OTHER_LANGUAGE_COLUMN.match, table.columns)]
    language = next((name for name in named if name in table.columns), None)
    lists: dict[str, list[str]] = {}
    for row, cell in zip(table.rows, table.cells(phones), strict=True):
        if language and cell and not row[language]:
            raise InputError(f"{path}:{row.line}: the {language} is empty")
        lists.setdefault(row[language] if language else ANY_LANGUAGE, []).extend(entries_of(cell))
    return lists


def entries_of(text: str) -> list[str]:
    return [entry for entry in _SEPARATORS.split(text) if entry]


def as_inventories(
    lists: Mapping[str, Iterable[str]], languages: Iterable[str], convention: Convention
) -> dict[str, set[str]]:
    """The phones, as they are scored, of those `languages` that have a list."""
    languages = list(languages)
    if ANY_LANGUAGE in lists:
        if len(languages) > 1:
            raise InputError(
                f"the corpus has {len(languages):,} languages ({some(languages)}), so the "
                "inventory must be a table with the columns language and phones"
            )
        lists = {languages[0]: lists[ANY_LANGUAGE]}
    by_name: dict[str, list[str]] = {}
    for name, entries in lists.items():
        by_name.setdefault(name.casefold(), []).extend(entries)
    wanted = {name: by_name.get(name.casefold(), []) for name in languages}
    texts = [" ".join(entries) for entries in wanted.values()]
    check_alphabet(texts, convention, "reference")
    phones = {x: label_phones(x, convention) for each in wanted.values() for x in each}
    read = EncodedSide(texts, "reference", PhoneIndex(reader_for(convention)))
    for message in audit_warnings({"inventory": read}, languages):
        warn(message)
    inventories = {
        name: found
        for name, entries in wanted.items()
        if (found := {phone for entry in entries for phone in phones[entry]})
    }
    if not inventories:
        raise InputError(
            f"the inventory has no phones for {some(languages)}. Its languages are: "
            f"{some(lists) or 'none'}."
        )
    if several := [entry for entry, parts in phones.items() if len(parts) > 1]:
        warn(
            f"{len(several):,} entries of the inventory are read as several phones: "
            f"{some(several)}. --units written keeps them whole."
        )
    if lost := [entry for entry, parts in phones.items() if not parts]:
        warn(f"{len(lost):,} entries of the inventory hold no scored phone: {some(lost)}")
    return inventories
