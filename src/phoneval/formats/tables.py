"""Tables with named columns, read from CSV, TSV or JSON Lines and written as CSV."""

import csv
import json
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from phoneval.errors import InputError, some
from phoneval.formats.delimited import filled_width, guard_formula, split_rows
from phoneval.formats.text import Lines, filled_lines, parse_json
from phoneval.formats.writing import replacing

JSON_OBJECT_START = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_MOST_JSON_KEYS = 1000


@dataclass(frozen=True)
class Table:
    path: Path
    lines: Sequence[int]
    """The line on which each row starts."""
    columns: Mapping[str, list[str | None]]
    """The cells, by name in lower case. None stands where a JSON line lacks the key."""

    @property
    def rows(self) -> list["Row"]:
        return [Row(self, index) for index in range(len(self.lines))]

    def column(self, name: str) -> str:
        """The key of `columns` that a user means by `name`."""
        if _column_name(name) not in self.columns:
            raise InputError(
                f"{self.path} has no column {name!r}. Its columns are: {some(self.columns, 30)}."
            )
        return _column_name(name)

    def cells(self, name: str) -> list[str]:
        """A column that every row must have, though its cells may be empty."""
        column = self.column(name)
        cells = self.columns[column]
        if None in cells:
            line = self.lines[cells.index(None)]
            raise InputError(f"{self.path}:{line}: this line has no {column!r}.")
        return cast(list[str], cells)


class Row(Mapping[str, str]):
    """The text of each cell, by column. A key that a JSON line lacks reads as empty."""

    __slots__ = ("_columns", "_index", "line")

    def __init__(self, table: Table, index: int):
        self.line = table.lines[index]
        self._columns = table.columns
        self._index = index

    def written(self, column: str) -> str | None:
        """The cell, or None where a JSON line lacks the key."""
        return self._columns[column][self._index]

    def __getitem__(self, column: str) -> str:
        return self.written(column) or ""

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def read_table(path: Path) -> Table:
    """Read CSV, TSV or JSON Lines. Every cell is text: `NA` and `007` stay as they are."""
    return parse_table(Lines(path))


def parse_table(lines: Lines) -> Table:
    first = lines.first()
    if first and (lines.path.suffix.lower() in JSON_SUFFIXES or JSON_OBJECT_START.match(first)):
        return _json_table(lines)
    return _delimited_table(lines)


def write_csv(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], *, named: bool = False
) -> None:
    """Write a CSV in which a spreadsheet runs no text as a formula. None is an empty cell."""
    # Without the byte-order mark, Excel reads IPA in the machine's legacy encoding.
    with (
        replacing(path, named=named) as draft,
        draft.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        # Spreadsheets guess the separator, and would split unquoted text at a semicolon.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(guard_formula, header))
        for row in rows:
            writer.writerow(guard_formula(cell) if isinstance(cell, str) else cell for cell in row)


def _column_name(written: str) -> str:
    return " ".join(written.lower().split())


def _delimited_table(lines: Lines) -> Table:
    path = lines.path
    numbered_rows = split_rows(lines)
    header_line, header = next(numbered_rows, (0, []))
    if not header:
        raise InputError(f"{path} is empty.")
    positions: dict[str, int] = {}
    for position, name in enumerate(map(_column_name, header)):
        if name in positions:
            raise InputError(
                f"{path}:{header_line}: two columns are named {name!r}. The first row must be a "
                "header with a different name for each column."
            )
        if name:
            positions[name] = position
    width = filled_width(header)
    numbers = array("q")
    columns: dict[str, list[str | None]] = {name: [] for name in positions}
    for line, cells in numbered_rows:
        if len(cells) < width or any(cells[len(header) :]):
            raise InputError(
                f"{path}:{line}: the header on line {header_line} has {width} cells, and this row "
                f"has {len(cells)}. Look for a missing cell, or a separator inside one."
            )
        # Tables that were joined end to end repeat their header.
        if cells != header:
            numbers.append(line)
            for name, position in positions.items():
                columns[name].append(cells[position])
    return Table(path, numbers, columns)


def _json_table(lines: Lines) -> Table:
    path, first = lines.path, lines.first()
    if first == "{" or first.startswith("["):
        raise InputError(f"{path} is one JSON document. JSON Lines has one object on each line.")
    numbers = array("q")
    columns: dict[str, list[str | None]] = {}
    by_key: dict[str, list[str | None]] = {}
    for line, content in filled_lines(lines):
        record = parse_json(content, path, line)
        if not isinstance(record, dict):
            raise InputError(f'{path}:{line}: expected an object, such as {{"id": "u1", ...}}.')
        numbers.append(line)
        for cells in columns.values():
            cells.append(None)
        for key, value in record.items():
            if key not in by_key:
                by_key[key] = columns.setdefault(_column_name(key), [None] * len(numbers))
            if len(columns) > _MOST_JSON_KEYS:
                raise InputError(
                    f"{path}:{line}: over {_MOST_JSON_KEYS:,} different keys, so it is no table."
                )
            if by_key[key][-1] is not None:
                raise InputError(f"{path}:{line}: two keys are named {_column_name(key)!r}.")
            by_key[key][-1] = _json_cell(value)
    return Table(path, numbers, columns)


def _json_cell(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    if value is None:
        return ""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    return json.dumps(value, ensure_ascii=False)
