"""Writing a workbook, a row at a time."""

import datetime
import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any

from minbert.errors import MinbertError
from minbert.tables.cells import Cell, native
from minbert.tables.layout import Layout
from minbert.tables.sinks import Chunk, Write, flat_text
from minbert.tables.xlsx_comfort import CLASSES_SHEET, WIDEST, add_comfort, column_widths, row_height

# Excel's own limits. XlsxWriter cuts or drops what passes them.
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767
_EXACT_INTEGERS = 10**15
_LONGEST_WRAPPED = 1_000  # characters. A longer text would make its row taller than the screen.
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
            sheet = _Sheet(book, columns, layout or Layout())
            yield sheet.write
            sheet.finish()
    except FileCreateError as error:
        raise OSError(str(error)) from error


class _Sheet:
    def __init__(self, book: Any, columns: Sequence[str], layout: Layout) -> None:
        self.book, self.sheet, self.columns, self.layout = book, book.add_worksheet(), columns, layout
        self.date = book.add_format({"num_format": "yyyy-mm-dd"})
        self.moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self.wrapped = book.add_format({"text_wrap": True, "valign": "top"})
        as_text = book.add_format({"num_format": "@"})  # or a class typed as "007" or "1-2" would change
        self.typed_as_text = {field.column: as_text for field in layout.fields if field.classes}
        self.widths = column_widths(columns, [], layout)
        heading = book.add_format({"bold": True, "bg_color": "#E4E8EE"})
        for column, name in enumerate(columns):
            _write_text(self.sheet, 0, column, name, heading)
        self.row = 1

    def write(self, rows: Chunk) -> None:
        if self.row + len(rows) > MAX_ROWS:
            raise MinbertError(f"row {MAX_ROWS + 1}: a sheet holds at most {MAX_ROWS:,} rows. {_FIX}")
        if self.row == 1:
            self.widths = column_widths(self.columns, rows, self.layout)
            if self.layout.fields:
                self.sheet.set_default_row(row_height(rows))
        for cells in rows:
            for column, cell in enumerate(cells):
                self._write_cell(column, native(cell))
            self.row += 1

    def finish(self) -> None:
        hidden = {field.suggested for field in self.layout.fields}
        for column, width in enumerate(self.widths):
            style = self.typed_as_text.get(column)
            self.sheet.set_column(column, column, width, style, {"hidden": column in hidden})
        if any(field.classes for field in self.layout.fields):
            self._write_classes()
            self.sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})  # classes such as "3"
        add_comfort(self.book, self.sheet, self.row, len(self.columns), self.layout)

    def _write_classes(self) -> None:
        """A drop-down's own list takes neither commas nor more than 255 characters, so it reads these."""
        sheet = self.book.add_worksheet(CLASSES_SHEET)
        sheet.hide()
        for row, names in enumerate(zip_longest(*(field.classes for field in self.layout.fields))):
            for column, name in enumerate(names):
                if name is not None:
                    _write_text(sheet, row, column, name, None)

    def _write_cell(self, column: int, cell: Cell) -> None:
        if isinstance(cell, bool):
            self.sheet.write_boolean(self.row, column, cell)
        elif (isinstance(cell, int) and abs(cell) < _EXACT_INTEGERS) or (
            isinstance(cell, float) and math.isfinite(cell)
        ):
            self.sheet.write_number(self.row, column, cell)
        elif isinstance(cell, datetime.date) and cell.year > 1900 and not getattr(cell, "tzinfo", None):
            style = self.moment if isinstance(cell, datetime.datetime) else self.date
            self.sheet.write_datetime(self.row, column, cell, style)
        elif text := flat_text(cell):
            _write_text(self.sheet, self.row, column, text, self._style_of(column, text))

    def _style_of(self, column: int, text: str) -> Any:
        if column in self.typed_as_text:
            return self.typed_as_text[column]
        is_read_here = bool(self.layout.fields)
        return self.wrapped if is_read_here and WIDEST < len(text) <= _LONGEST_WRAPPED else None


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
