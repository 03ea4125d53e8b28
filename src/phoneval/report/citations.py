"""References and BibTeX for the methods, corpora and systems behind a page."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files

from msgspec import Struct, convert

from phoneval.report.names import SystemFacts, short_hash
from phoneval.report.privacy import without_folders
from phoneval.report.wording import listed
from phoneval.tables.escaping import latex_text

_UNKNOWN = "Add the authors and the source"


class Work(Struct):
    """A row of works.toml."""

    title: str
    author: str = ""
    year: str = ""
    booktitle: str = ""
    journal: str = ""
    pages: str = ""
    howpublished: str = ""
    note: str = ""
    text: list[str] = []
    corpus: list[str] = []
    system: list[str] = []

    def reference(self) -> str:
        authors = listed(self.author.split(" and ")).replace(" and others", " et al.")
        place = ", ".join(filter(None, [self.booktitle or self.journal, self.pages]))
        year = f" ({self.year})" * bool(self.year)
        parts = authors + year, self.title, place.replace("--", "–"), self.howpublished, self.note
        return " ".join(each.removesuffix(".") + "." for each in parts if each)

    def bibtex(self, key: str) -> str:
        kind = "inproceedings" if self.booktitle else "article" if self.journal else "misc"
        names = ("author", "title", "booktitle", "journal", "pages", "howpublished", "year", "note")
        values = {name: latex_text(value) for name in names if (value := getattr(self, name))}
        values["title"] = f"{{{values.get('title', '')}}}"  # So that BibTeX keeps its capitals.
        lines = ",\n".join(f"  {name} = {{{value}}}" for name, value in values.items())
        return f"@{kind}{{{key},\n{lines}\n}}\n"


@dataclass
class Citations:
    works: dict[str, Work] = field(default_factory=dict)
    """By BibTeX key."""

    def add_text(self, text: str) -> None:
        self.works |= {k: work for k, work in _known().items() if any(x in text for x in work.text)}

    def add_corpus(self, name: str, credit: str) -> None:
        known = _known().items()
        found = {key: work for key, work in known if any(each in credit for each in work.corpus)}
        self.works |= found or _stand_in(name, note=credit or _UNKNOWN)

    def add_system(self, facts: SystemFacts) -> None:
        names = {*facts.system.split(":"), *_texts([facts.settings, facts.identity])}
        found = {
            key: work
            for key, work in _known().items()
            if any(fnmatchcase(name, pattern) for name in names for pattern in work.system)
        }
        self.works |= found or _stand_in(facts.system, note=_UNKNOWN)

    def references(self) -> list[str]:
        return sorted((each.reference() for each in self.works.values()), key=str.lower)

    def bibtex(self) -> str:
        return "\n".join(work.bibtex(key) for key, work in sorted(self.works.items()))


def _stand_in(name: str, note: str) -> dict[str, Work]:
    title = without_folders(name)
    key = "-".join([*re.findall("[a-z0-9]+", title.lower()), short_hash(title)])
    return {key: Work(title, note=note)}


def _texts(values: Iterable[object]) -> Iterator[str]:
    """A system made of others, such as a trained head, names them within its identity."""
    for value in values:
        if isinstance(value, Mapping):
            yield from _texts(value.values())
        elif isinstance(value, str):
            yield from value.split(":")


@cache
def _known() -> dict[str, Work]:
    text = files("phoneval.report").joinpath("works.toml").read_text("utf-8")
    return convert(tomllib.loads(text), dict[str, Work])
