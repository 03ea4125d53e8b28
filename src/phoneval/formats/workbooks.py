"""The rows of a sheet of an Excel or OpenDocument workbook, through python-calamine."""

import io
import re
import zipfile
from datetime import date, time
from pathlib import Path
from typing import Any

from phoneval.errors import InputError, first_few, warn
from phoneval.formats.delimited import NumberedRow
from phoneval.formats.zips import open_zip, read_member

_HEADER_ROWS = 50
_SHEET_FILE = re.compile(r"xl/worksheets/[^/]+\.xml|content\.xml")
_XLSX_ERROR = re.compile(rb'(<(?:\w+:)?c\s[^<>]*?\bt=")e"')
_ODS_ERROR = re.compile(rb' office:string-value=""| calcext:value-type="error"')


def sheet_rows(
    path: Path, data: bytes, wanted: str | None, column: str | None
) -> list[NumberedRow]:
    """The cells of each row that is not empty, as text.

    The default is the first sheet that has `column`, or else the first that is not empty.
    """
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_filelike(_with_errors_as_text(path, data))
        rows = _choose_sheet(path, workbook, wanted, column).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"cannot read the workbook {path}: {error}") from None
    cells = ((number, list(map(_text, row))) for number, row in enumerate(rows, 1))
    return [(number, row) for number, row in cells if any(row)]


def _with_errors_as_text(path: Path, data: bytes) -> io.BytesIO:
    """The library gives an empty cell for `#NAME?`, which would pass as an empty transcript."""
    if not data.startswith(b"PK"):
        raise InputError(
            f"{path} is not an .xlsx or .ods workbook, or it has a password. Save it again as "
            "one, or as CSV."
        )
    copy = io.BytesIO()
    with open_zip(path, data) as original, zipfile.ZipFile(copy, "w") as changed:
        for name in dict.fromkeys(original.namelist()):
            if name == "mimetype" or name.endswith((".xml", ".rels")):
                content = read_member(original, name)
                if _SHEET_FILE.fullmatch(name):
                    content = _ODS_ERROR.sub(b"", _XLSX_ERROR.sub(rb'\1str"', content))
                changed.writestr(name, content)
    copy.seek(0)
    return copy


def _choose_sheet(path: Path, workbook: Any, wanted: str | None, column: str | None) -> Any:
    from python_calamine import SheetVisibleEnum

    if wanted is not None:
        names = workbook.sheet_names
        typed = str(wanted).strip().casefold()
        matches = [name for name in names if name.strip().casefold() == typed]
        matches += [name for number, name in enumerate(names, 1) if str(number) == typed]
        if not matches:
            raise InputError(
                f"{path} has no sheet {wanted!r}. Its sheets are: {first_few(names, 30)}."
            )
        return workbook.get_sheet_by_name(matches[0])
    shown = (each for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible)
    sheets = (workbook.get_sheet_by_name(each.name) for each in shown)
    filled = [sheet for sheet in sheets if sheet.height]
    if not filled:
        raise InputError(f"{path} is empty.")
    filled = [sheet for sheet in filled if column and _has_column(sheet, column)] or filled
    if others := [repr(sheet.name) for sheet in filled[1:]]:
        warn(
            f"{path}: only the sheet {filled[0].name!r} is read. Choose with --sheet. "
            f"The others are: {first_few(others, 10)}."
        )
    return filled[0]


def _has_column(sheet: Any, column: str) -> bool:
    cells = (str(cell) for row in sheet.to_python(nrows=_HEADER_ROWS) for cell in row)
    return column.lower().split() in (cell.lower().split() for cell in cells)


def _text(cell: object) -> str:
    """As a spreadsheet would save it in a CSV. A workbook holds 7 as 7.0."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return cell.isoformat() if isinstance(cell, date | time) else str(cell).strip()
