"""Kaldi's files of `id value` lines: text, wav.scp, utt2spk, segments."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from phoneval.errors import InputError
from phoneval.formats.text import filled_lines, read_lines


class KeyedLine(NamedTuple):
    value: str
    line: int


def read_keyed_lines(path: Path) -> dict[str, KeyedLine]:
    """Each id, in file order, with the rest of its line, which may be empty."""
    return by_id(path, split_keyed_lines(read_lines(path)))


def split_keyed_lines(lines: Iterable[str]) -> Iterator[tuple[int, str, str]]:
    """The line number, id and value of each line that is not blank."""
    for number, line in filled_lines(lines):
        key, *rest = line.split(maxsplit=1)
        yield number, key, rest[0] if rest else ""


def by_id(path: Path, entries: Iterable[tuple[int, str, str]]) -> dict[str, KeyedLine]:
    """Index (line number, id, value) entries, refusing an id that is empty or repeated."""
    found: dict[str, KeyedLine] = {}
    for number, key, value in entries:
        if not key:
            raise InputError(f"{path}:{number}: the id is empty.")
        if key in found:
            raise InputError(
                f"{path}:{number}: the id {key!r} is repeated from line {found[key].line}."
            )
        found[key] = KeyedLine(value, number)
    return found
