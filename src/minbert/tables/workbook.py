"""Reading one sheet of a workbook."""

import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from minbert.errors import MinbertError, quoted
from minbert.tables import limits
from minbert.tables.cells import Cell
from minbert.tables.grid import grid_table, head_of
from minbert.tables.header import Wanted
from minbert.tables.ods_survey import Merge, survey_ods
from minbert.tables.table import LineNote, Row, Table, name_key
from minbert.tables.xlsx_survey import XlsxSurvey

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    KeyError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


@dataclass
class _Sheet:
    name: str
    grid: list[list[Cell]]
    notes: list[str]

    def rows(self, line: int = 1, width: int = 0) -> Iterator[Row]:
        for index in range(line - 1, len(self.grid)):
            yield Row(index + 1, [_value(cell) for cell in self.grid[index]])


def read_workbook(path: Path, name: str, wanted: Wanted) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    try:
        merges = _survey(path, name)
        # From a stream, calamine goes by the content and not the extension.
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            survey = XlsxSurvey(path, name)
            titles = _candidates(book, name, wanted.sheet)
            sheets = [_load(book, survey, title, merges.get(title, [])) for title in titles]
            several = len(book.sheet_names) > 1
    except PasswordError as error:
        raise MinbertError(f"{name} is protected by a password. Save a copy without one.") from error
    except (CalamineError, *_DAMAGE) as error:
        raise MinbertError(
            f"{name} is a damaged workbook, or an archive of another kind ({error}). "
            "Save it again as .xlsx or CSV, or unpack it."
        ) from error
    chosen = _choose(sheets, name, wanted)
    table = grid_table(name, "row", head_of(chosen.rows()), wanted, chosen.rows)
    if several and wanted.sheet is None:
        table.note(f'{name}: read the sheet "{chosen.name}".')
    table.notes += chosen.notes
    return table


def visible_sheets(path: Path) -> list[str]:
    """Nothing for another kind of file, or for a damaged one: opening that as a table says what is wrong."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as stream:
            if stream.read(4) not in WORKBOOK_STARTS:
                return []
            _survey(path, path.name)
            stream.seek(0)
            with CalamineWorkbook.from_filelike(stream) as book:
                return _candidates(book, path.name, None)
    except (CalamineError, *_DAMAGE):
        return []


def _survey(path: Path, name: str) -> dict[str, list[Merge]]:
    """Check its size once unpacked. Gives the merged cells of an .ods file."""
    what, fix = "a workbook once unpacked", "Save the sheet as CSV."
    if not zipfile.is_zipfile(path):
        limits.check_size(name, path.stat().st_size, limits.WORKBOOK_BYTES, what, fix)
        return {}
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_size(name, size, limits.WORKBOOK_BYTES, what, fix)
        return survey_ods(archive, name) if "content.xml" in archive.namelist() else {}


def _candidates(book: Any, name: str, sheet: str | None) -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    if sheet is None:
        return [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]
    names = [s.name for s in sheets]
    found = [sheet] if sheet in names else [title for title in names if name_key(title) == name_key(sheet)]
    if not found:
        raise MinbertError(
            f'{name}: expected a sheet named "{sheet}", but found {quoted(names)}. Use one of these.'
        )
    return found


def _load(book: Any, survey: XlsxSurvey, title: str, merges: list[Merge]) -> _Sheet:
    found = survey.sheet(title)
    if found.has_strays:
        with survey.without_strays(found) as copy, book.from_filelike(copy) as tidy:
            sheet = tidy.get_sheet_by_name(title)
    else:
        sheet = book.get_sheet_by_name(title)
    name, notes = survey.name, found.notes
    grid = sheet.to_python(skip_empty_area=False)
    for line, cells in enumerate(grid, 1):
        if cells.count("") == len(cells):
            cells.clear()  # there may be thousands, above a stray cell
        limits.check_cells(cells, name, "row", line)
    # A label merged down several rows is stored in the first alone, but is meant for them all.
    merged = [
        (top, min(bottom + 1, len(grid)), left)
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or merges
        if left == right and top < min(bottom, len(grid)) and left < len(grid[top])
    ]
    for top, end, column in merged:
        for cells in grid[top + 1 : end]:
            if any(cell != "" for cell in cells):
                cells[column] = grid[top][column]
    if merged:
        line, text = min(merged)[0] + 1, "cells merged down a column count for each of their rows."
        notes.append(LineNote.at(f"{name}, row {line}", line, text))
    return _Sheet(title, grid, notes)


def _choose(sheets: list[_Sheet], name: str, wanted: Wanted) -> _Sheet:
    fits = [
        (sheet, (wanted.most_names_in(head), len(head[0].cells) >= wanted.width))
        for sheet in sheets
        if (head := head_of(sheet.rows()))
    ]
    if not fits:
        raise MinbertError(f"{name} is empty. Give a table that has rows.")
    best = max(fit for _, fit in fits)
    found = [sheet for sheet, fit in fits if fit == best]
    found = [sheet for sheet in found if not name_key(sheet.name).startswith("codebook")] or found
    if len(found) > 1:
        raise MinbertError(
            f"{name} has several sheets that could be meant: {quoted(sheet.name for sheet in found)}. "
            f'Choose one, as in sheet = "{found[0].name}".'
        )
    return found[0]


def _value(cell: Cell) -> Cell:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:  # a workbook has only floats
        return int(cell)
    return None if cell == "" else cell
