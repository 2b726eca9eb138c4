"""Writing a workbook, a row at a time."""

import datetime
import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from minbert.errors import MinbertError
from minbert.tables.cells import Cell, native
from minbert.tables.layout import ColumnLook, Layout
from minbert.tables.sinks import Chunk, Write, flat_text
from minbert.tables.xlsx_comfort import (
    add_comfort,
    cell_style,
    column_widths,
    heading_height,
    heading_style,
    row_height,
)

# Excel's own limits. XlsxWriter cuts or drops what passes them.
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767
_EXACT_INTEGERS = 10**15
_REFERENCE_WIDTH = 50
_FIX = "Write .csv, .parquet or .jsonl instead."


@contextmanager
def xlsx_sink(path: Path, columns: Sequence[str], layout: Layout | None = None) -> Iterator[Write]:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    if len(columns) > MAX_COLUMNS:
        raise MinbertError(f"row 1: a sheet holds at most {MAX_COLUMNS:,} columns. {_FIX}")
    try:
        with (
            tempfile.TemporaryDirectory(prefix="minbert-") as scratch,
            Workbook(str(path), {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as book,
        ):
            sheet = _Sheet(book, None, columns, layout or Layout())
            yield sheet.write
            sheet.finish()
            for name, rows in sheet.layout.further_sheets.items():
                _add_reference_sheet(book, name, rows)
    except FileCreateError as error:
        raise OSError(str(error)) from error


class _Sheet:
    def __init__(self, book: Any, name: str | None, columns: Sequence[str], layout: Layout) -> None:
        self.book, self.sheet, self.columns, self.layout = book, book.add_worksheet(name), columns, layout
        self.date = book.add_format({"num_format": "yyyy-mm-dd"})
        self.moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self.styles = {column: book.add_format(cell_style(look)) for column, look in layout.looks.items()}
        self.wrapped = [column for column, look in layout.looks.items() if look.wraps]
        self.widths = column_widths(columns, [], layout)
        self.sheet.set_row(0, heading_height(columns, layout))
        for column, heading in enumerate(columns):
            style = book.add_format(heading_style(layout.looks.get(column, ColumnLook())))
            _write_text(self.sheet, 0, column, heading, style)
        self.row = 1

    def write(self, rows: Chunk) -> None:
        if self.row + len(rows) > MAX_ROWS:
            raise MinbertError(f"row {MAX_ROWS + 1}: a sheet holds at most {MAX_ROWS:,} rows. {_FIX}")
        if self.row == 1:
            self.widths = column_widths(self.columns, rows, self.layout)
        for cells in rows:
            if self.wrapped:
                self.sheet.set_row(self.row, row_height(cells, self.widths, self.wrapped))
            for column, cell in enumerate(cells):
                if cell is not None:
                    self._write_cell(column, native(cell))
            self.row += 1

    def finish(self) -> None:
        for column, width in enumerate(self.widths):
            self.sheet.set_column(column, column, width, self.styles.get(column))
        if self.styles:
            self.sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})  # classes such as "3"
        add_comfort(self.book, self.sheet, self.row, len(self.columns), self.layout)

    def _write_cell(self, column: int, cell: Cell) -> None:
        style = self.styles.get(column)
        if isinstance(cell, bool):
            self.sheet.write_boolean(self.row, column, cell, style)
        elif (isinstance(cell, int) and abs(cell) < _EXACT_INTEGERS) or (
            isinstance(cell, float) and math.isfinite(cell)
        ):
            self.sheet.write_number(self.row, column, cell, style)
        elif isinstance(cell, datetime.date) and cell.year > 1900 and not getattr(cell, "tzinfo", None):
            style = self.moment if isinstance(cell, datetime.datetime) else self.date
            self.sheet.write_datetime(self.row, column, cell, style)
        elif text := flat_text(cell):
            _write_text(self.sheet, self.row, column, text, style)


def _add_reference_sheet(book: Any, name: str, rows: Chunk) -> None:
    columns = list(map(flat_text, rows[0]))
    looks = {column: ColumnLook(_REFERENCE_WIDTH, wraps=True) for column in range(len(columns))}
    sheet = _Sheet(book, name, columns, Layout(looks=looks))
    sheet.write(rows[1:])
    sheet.finish()


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    length = len(text.encode("utf-16-le", "surrogatepass")) // 2  # Excel counts an emoji as two
    if length > MAX_CHARACTERS:
        raise MinbertError(
            f"row {row + 1}: column {column + 1} has {length:,} characters, and a workbook's "
            f"cell holds at most {MAX_CHARACTERS:,}. {_FIX}"
        )
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *filter(None, [style]))
    elif text:
        sheet.write_string(row, column, text, style)
