"""How much is read. Each limit is far above real data, so passing one points to a damaged or wrong file."""

from collections.abc import Iterable

from minbert.data.tables.cells import Cell
from minbert.errors import MinbertError

CELL_CHARACTERS = 1_000_000
LINE_CHARACTERS = 16_000_000
FILE_BYTES = 10_000_000_000
JSON_DEPTH = 100
# These two formats are read whole.
JSON_BYTES = 200_000_000
WORKBOOK_BYTES = 1_000_000_000
SHEET_CELLS = 50_000_000


def check_size(name: str, size: int, limit: int, what: str, fix: str) -> None:
    if size > limit:
        raise MinbertError(f"{name} is over the limit of {limit / 1e6:,g} MB for {what}. {fix}")


def check_cells(cells: Iterable[Cell], name: str, unit: str, line: int) -> None:
    for cell in cells:
        if isinstance(cell, str) and len(cell) > CELL_CHARACTERS:
            raise MinbertError(
                f"{name}, {unit} {line}: a cell is over the limit of {CELL_CHARACTERS:,} characters. "
                "Shorten it: a model reads only the start of a long text."
            )
