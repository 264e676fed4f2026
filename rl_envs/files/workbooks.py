"""Excel workbooks."""

import math
import zipfile
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import python_calamine as calamine
import xlsxwriter

from rl_envs.checks import choice
from rl_envs.files.headings import TOP_ROWS, Columns
from rl_envs.files.sheet import MAX_UNPACKED_BYTES, Sheet, check_size

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's own limits
MAX_WHOLE = 10**15  # Excel keeps 15 digits


def read(file: Path, columns: Columns, name: str | None) -> Sheet:
    """The sheet with this name, or else the one that has the columns."""
    with file.open("rb") as opened:
        try:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(opened).infolist())
            check_size(unpacked, MAX_UNPACKED_BYTES, "unpacked, it")
            with calamine.CalamineWorkbook.from_path(file) as book:
                sheet = _chosen(book, columns, name)
        except (zipfile.BadZipFile, calamine.CalamineError) as error:
            raise ValueError(f"cannot read it as an Excel workbook with no password: {error}") from None
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    header = columns.header(rows)
    positions = columns.positions(header.headings)
    data = {
        place: np.fromiter((_value(row[place]) for row in rows), object, len(rows))
        for places in positions.values()
        for place in places
    }
    # A merged cell holds its value in the first of its rows only.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        if left in data and header.row <= top < len(rows):
            data[left][top : bottom + 1] = data[left][top]
    data = {place: column[header.row :] for place, column in data.items()}
    return Sheet(header.headings, positions, data, range(header.row + 1, len(rows) + 1))


def write(frame: pd.DataFrame, file: Path) -> None:
    if len(frame) >= MAX_ROWS or frame.shape[1] > MAX_COLUMNS:
        raise ValueError(
            f"a workbook holds {MAX_ROWS:,} rows of {MAX_COLUMNS:,} cells, and this table has "
            f"{len(frame):,} of {frame.shape[1]:,}: save it as .csv or .parquet"
        )
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for place, (heading, column) in enumerate(frame.items()):
            _write_text(sheet, 0, place, str(heading))
            for row, (cell, empty) in enumerate(zip(column.tolist(), column.isna().tolist(), strict=True), 1):
                if not empty:
                    _write_cell(sheet, row, place, cell)
        sheet.freeze_panes(1, 0)
        sheet.autofit()


def _chosen(book: Any, columns: Columns, name: str | None) -> Any:
    about = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in about if sheet.visible == calamine.SheetVisibleEnum.Visible]
    if name is not None:
        names = [choice("sheet", str(name), (sheet.name for sheet in about))]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
    headers = [columns.header(sheet.to_python(skip_empty_area=False, nrows=TOP_ROWS)) for sheet in sheets]
    if not any(header.filled for header in headers):
        raise ValueError(f"it is empty; it needs the columns {', '.join(columns.required)}")
    whole = [names[at] for at, header in enumerate(headers) if header.known == len(columns.required)]
    if len(whole) > 1:
        raise ValueError(f"the sheets {', '.join(map(repr, whole))} all have the columns: choose with sheet=")
    return sheets[max(range(len(sheets)), key=lambda at: headers[at][:2])]


def _value(cell: Any) -> Any:
    return cell.value if isinstance(cell, calamine.CellError) else cell


class Exact(float):
    """XlsxWriter prints 16 digits, and some floats need 17 to read back the same."""

    def __format__(self, _: str) -> str:
        return repr(float(self)).upper().removesuffix(".0")


def _write_cell(sheet: Any, row: int, place: int, cell: Any) -> None:
    if isinstance(cell, bool | np.bool_):
        sheet.write_boolean(row, place, bool(cell))
    elif isinstance(cell, Real) and abs(float(cell)) < (MAX_WHOLE if isinstance(cell, int) else math.inf):
        sheet.write_number(row, place, Exact(cell))
    else:
        _write_text(sheet, row, place, str(cell))


def _write_text(sheet: Any, row: int, place: int, text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"a workbook's cell holds {MAX_CHARACTERS:,} characters, and {text!r:.40} has more")
    if text.startswith("<r>") and text.endswith("</r>"):  # in one piece, XlsxWriter would take it for XML
        sheet.write_rich_string(row, place, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, place, text)
