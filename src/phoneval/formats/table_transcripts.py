"""Transcripts from the columns of a table."""

import re
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from phoneval.errors import InputError, some
from phoneval.formats.kaldi_text import by_id
from phoneval.formats.kinds import FILE_COLUMNS, ID_COLUMNS, ROLE_COLUMNS, TEXT_COLUMNS
from phoneval.formats.tables import Table, read_table
from phoneval.formats.transcript_set import Transcripts, refuse_non_transcripts

_LIKE_TRANSCRIPTS = re.compile(
    r"(?<![a-z])(?:ipa|phon|pron|transcri|sampa|arpa|ref|gold|target|canon|hyp|pred|actual|output"
    r"|recogn|decod|heard|produc)"
)
_IPA_LETTER = re.compile("[æðŋθɐ-ʯ]")
_SAMPLE_ROWS = 100
_NOT_TRANSCRIPTS = (*FILE_COLUMNS, "speaker", "language", "split", "start", "end", "duration")


def read_table_columns(
    path: Path, columns: Sequence[str], *, id_column: str | None = None
) -> list[Transcripts]:
    """One Transcripts for each column. With no id column, rows are numbered from 1."""
    table = read_table(path)
    chosen = [table.column(name) for name in columns]
    key = table.column(id_column) if id_column else _evident_id_column(table, chosen)
    return _transcripts(table, chosen, key)


def table_side(table: Table, column: str | None, id_column: str | None, role: str) -> Transcripts:
    """A table that is matched with other files, and so must have ids."""
    key = _needed_id_column(table, id_column)
    chosen = table.column(column) if column else _evident_text_column(table, key, role)
    return _transcripts(table, [chosen], key)[0]


def read_metadata(path: Path, id_column: str | None) -> dict[str, dict[str, str]]:
    """Every column but the ids, by id. `id_column` may be meant for another table."""
    table = read_table(path)
    key = _needed_id_column(table, id_column if str(id_column).lower() in table.columns else None)
    return _transcripts(table, [key], key)[0].columns


def _needed_id_column(table: Table, id_column: str | None) -> str:
    key = table.column(id_column) if id_column else _evident_id_column(table, ())
    if key is None:
        raise InputError(
            f"{table.path} has no evident column of ids. Name it with --id-column, or add a header "
            f"row such as id,text. Its columns are: {some(table.columns, 30)}."
        )
    return key


def _named(table: Table, names: Collection[str]) -> list[str]:
    return [name for name in table.columns if name.replace(" ", "_").replace("-", "_") in names]


def _evident_id_column(table: Table, taken: Collection[str]) -> str | None:
    for name in (*ID_COLUMNS, *FILE_COLUMNS):
        for column in _named(table, [name]):
            # One file may hold many utterances, so its name is an id only if it never repeats.
            if column not in taken and (name in ID_COLUMNS or _is_unique(table, column)):
                return column
    return None


def _is_unique(table: Table, column: str) -> bool:
    return len(set(table.columns[column]) - {"", None}) == len(table.lines)


def _evident_text_column(table: Table, key: str, role: str) -> str:
    others = [name for name in table.columns if name not in (key, *_NOT_TRANSCRIPTS)]
    # A column named for another role is taken only if there is nothing else to mean.
    candidates = _named(table, ROLE_COLUMNS[role]) or _text_columns(table, others) or others
    if len(candidates) != 1:
        raise InputError(
            f"{table.path}: no one column is evidently the transcripts. Name it with "
            f"--{role}-column. Its columns are: {some(table.columns, 30)}."
        )
    return candidates[0]


def _text_columns(table: Table, names: Sequence[str]) -> list[str]:
    """`text` and its like, with their rivals: beside `pred_text` or IPA, it may be the spelling."""
    plain = _named(table, TEXT_COLUMNS)

    def sample(name: str) -> str:
        return "".join(filter(None, table.columns[name][:_SAMPLE_ROWS]))

    def is_rival(name: str) -> bool:
        if _LIKE_TRANSCRIPTS.search(name):
            return any(map(str.isalpha, sample(name)))
        # Spellings and notes hold IPA letters too, so these count only against a column with none.
        return bool(_IPA_LETTER.search(sample(name))) and not _IPA_LETTER.search(sample(plain[0]))

    return plain and [name for name in names if name in plain or is_rival(name)]


def _transcripts(table: Table, chosen: Sequence[str], key: str | None) -> list[Transcripts]:
    if not table.lines:
        raise InputError(f"{table.path} has a header and no rows.")
    ids = table.cells(key) if key else [str(number + 1) for number in range(len(table.lines))]
    columns = []
    for name in chosen:
        columns.append(texts := table.cells(name))
        if name != key:
            refuse_non_transcripts(texts, lambda row: f"{table.path}:{table.lines[row]}")
    sides = [by_id(table.path, zip(table.lines, ids, each, strict=True)) for each in columns]
    # Interning stores a speaker or a language once, however many rows name it.
    others = {
        name: {each: sys.intern(cell or "") for each, cell in zip(ids, cells, strict=True)}
        for name, cells in table.columns.items()
        if name != key and name not in chosen
    }
    return [Transcripts(table.path, "table", texts, columns=others) for texts in sides]
