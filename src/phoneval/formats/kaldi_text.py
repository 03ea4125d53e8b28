"""Kaldi's files of `id value` lines: text, wav.scp, utt2spk, segments."""

from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from phoneval.errors import InputError
from phoneval.formats.text import Lines, filled_lines


class KeyedLine(NamedTuple):
    value: str
    line: int


def read_keyed_lines(path: Path) -> dict[str, KeyedLine]:
    """Each id, in file order, with the rest of its line, which may be empty."""
    entries = list(split_keyed_lines(Lines(path)))
    by_id(path, entries)
    return {key: KeyedLine(value, number) for number, key, value in entries}


def split_keyed_lines(lines: Iterable[str]) -> Iterator[tuple[int, str, str]]:
    """The line number, id and value of each line that is not blank."""
    for number, line in filled_lines(lines):
        key, *rest = line.split(maxsplit=1)
        yield number, key, rest[0] if rest else ""


def by_id(path: Path, entries: Iterable[tuple[int, str, str]]) -> dict[str, str]:
    """The values of (line number, id, value) entries, refusing an id that is empty or repeated."""
    values: dict[str, str] = {}
    numbers = array("q")
    for number, key, value in entries:
        if not key:
            raise InputError(f"{path}:{number}: the id is empty.")
        if key in values:
            earlier = numbers[list(values).index(key)]
            raise InputError(f"{path}:{number}: the id {key!r} is repeated from line {earlier}.")
        values[key] = value
        numbers.append(number)
    return values
