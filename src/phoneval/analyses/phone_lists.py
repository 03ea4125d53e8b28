"""A linguist's own phone inventories."""

from collections.abc import Iterable, Mapping

from phoneval.errors import InputError, some, warn
from phoneval.formats.phone_lists import ANY_LANGUAGE as ANY_LANGUAGE
from phoneval.formats.phone_lists import entries_of as entries_of
from phoneval.formats.phone_lists import read_phone_lists as read_phone_lists
from phoneval.phones.convention import Convention
from phoneval.phones.mismatch import check_alphabet
from phoneval.phones.reading import label_phones, reader_for
from phoneval.scoring.audit import audit_warnings
from phoneval.scoring.encoding import EncodedSide, PhoneIndex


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
