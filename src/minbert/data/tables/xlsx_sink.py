"""Writing a workbook, a row at a time."""

import datetime
import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from minbert.data.tables.cells import Cell, native
from minbert.data.tables.sinks import Chunk, Write, flat_text
from minbert.errors import MinbertError

# Excel's own limits. XlsxWriter cuts or drops what passes them.
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767
_EXACT_INTEGERS = 10**15
_FIX = "Write .csv, .parquet or .jsonl instead."


@contextmanager
def xlsx_sink(path: Path, columns: Sequence[str]) -> Iterator[Write]:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    if len(columns) > MAX_COLUMNS:
        raise MinbertError(f"row 1: a sheet holds at most {MAX_COLUMNS:,} columns. {_FIX}")
    try:
        with (
            tempfile.TemporaryDirectory(prefix="minbert-") as scratch,
            Workbook(str(path), {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as book,
        ):
            sheet = _Sheet(book)
            sheet.write([columns])
            yield sheet.write
    except FileCreateError as error:
        raise OSError(str(error)) from error


class _Sheet:
    def __init__(self, book: Any) -> None:
        self.sheet = book.add_worksheet()
        self.sheet.freeze_panes(1, 0)
        self.date = book.add_format({"num_format": "yyyy-mm-dd"})
        self.moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self.row = 0

    def write(self, rows: Chunk) -> None:
        if self.row + len(rows) > MAX_ROWS:
            raise MinbertError(f"row {MAX_ROWS + 1}: a sheet holds at most {MAX_ROWS:,} rows. {_FIX}")
        for cells in rows:
            for column, cell in enumerate(cells):
                self._write_cell(column, native(cell))
            self.row += 1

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
            self._write_text(column, text)

    def _write_text(self, column: int, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise MinbertError(
                f"row {self.row + 1}: column {column + 1} has {len(text):,} characters, and a workbook's "
                f"cell holds at most {MAX_CHARACTERS:,}. {_FIX}"
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup
            self.sheet.write_rich_string(self.row, column, text[0], text[1], text[2:])
        else:
            self.sheet.write_string(self.row, column, text)
