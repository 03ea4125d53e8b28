"""Tables with named columns, read from CSV, TSV or JSON Lines and written as CSV."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from phoneval.errors import InputError, some
from phoneval.formats.atomic import replacing
from phoneval.formats.delimited import filled_width, guard_formula, split_rows
from phoneval.formats.text import filled_lines, parse_json, read_text

JSON_OBJECT_START = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_MOST_JSON_KEYS = 1000


class Row(Mapping[str, str]):
    """The text of each cell, by column. A key that a JSON line lacks reads as empty."""

    __slots__ = ("_cells", "_positions", "line")

    def __init__(self, line: int, cells: Sequence[str | None], positions: Mapping[str, int]):
        self.line = line
        self._cells = cells
        self._positions = positions

    def written(self, column: str) -> str | None:
        """The cell, or None where a JSON line lacks the key."""
        position = self._positions[column]
        return self._cells[position] if position < len(self._cells) else None

    def __getitem__(self, column: str) -> str:
        return self.written(column) or ""

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


@dataclass(frozen=True)
class Table:
    path: Path
    columns: Sequence[str]
    """In lower case, with no padding."""
    rows: Sequence[Row]

    def column(self, name: str) -> str:
        """The entry of `columns` that a user means by `name`."""
        if _column_name(name) not in self.columns:
            raise InputError(
                f"{self.path} has no column {name!r}. Its columns are: {some(self.columns, 30)}."
            )
        return _column_name(name)

    def cells(self, name: str) -> list[str]:
        """A column that every row must have, though its cells may be empty."""
        column = self.column(name)
        cells = []
        for row in self.rows:
            if (cell := row.written(column)) is None:
                raise InputError(f"{self.path}:{row.line}: this line has no {column!r}.")
            cells.append(cell)
        return cells


def read_table(path: Path) -> Table:
    """Read CSV, TSV or JSON Lines. Every cell is text: `NA` and `007` stay as they are."""
    text = read_text(path)
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    if path.suffix.lower() in JSON_SUFFIXES or JSON_OBJECT_START.match(text):
        return _json_table(path, text)
    return _delimited_table(path, text)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV in which a spreadsheet runs no text as a formula. None is an empty cell."""
    # Without the byte-order mark, Excel reads IPA in the machine's legacy encoding.
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(guard_formula, header))
        for row in rows:
            writer.writerow(guard_formula(cell) if isinstance(cell, str) else cell for cell in row)


def _column_name(written: str) -> str:
    return " ".join(written.lower().split())


def _delimited_table(path: Path, text: str) -> Table:
    numbered_rows = split_rows(path, text)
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
    rows = []
    for line, cells in numbered_rows:
        if len(cells) < width or any(cells[len(header) :]):
            raise InputError(
                f"{path}:{line}: the header on line {header_line} has {width} cells, and this row "
                f"has {len(cells)}. Look for a missing cell, or a separator inside one."
            )
        # Tables that were joined end to end repeat their header.
        if cells != header:
            rows.append(Row(line, tuple(cells), positions))
    return Table(path, list(positions), rows)


def _json_table(path: Path, text: str) -> Table:
    if text.lstrip().startswith(("[", "{\n")):
        raise InputError(f"{path} is one JSON document. JSON Lines has one object on each line.")
    positions: dict[str, int] = {}
    position_of_key: dict[str, int] = {}
    rows = []
    for line, content in filled_lines(text.split("\n")):
        record = parse_json(content, path, line)
        if not isinstance(record, dict):
            raise InputError(f'{path}:{line}: expected an object, such as {{"id": "u1", ...}}.')
        for key in record:
            if key not in position_of_key:
                position_of_key[key] = positions.setdefault(_column_name(key), len(positions))
        if len(positions) > _MOST_JSON_KEYS:
            raise InputError(
                f"{path}:{line}: over {_MOST_JSON_KEYS:,} different keys, so this is not a table."
            )
        cells: list[str | None] = [None] * len(positions)
        for key, value in record.items():
            if cells[position_of_key[key]] is not None:
                raise InputError(f"{path}:{line}: two keys are named {_column_name(key)!r}.")
            cells[position_of_key[key]] = _json_cell(value)
        rows.append(Row(line, tuple(cells), positions))
    return Table(path, list(positions), rows)


def _json_cell(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    if value is None:
        return ""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    return json.dumps(value, ensure_ascii=False)
