"""How much is read. Each limit is far above real data, so passing one points to a damaged or wrong file."""

from collections.abc import Iterable

from minbert.errors import MinbertError
from minbert.tables.cells import Cell

CELL_CHARACTERS = 1_000_000
LINE_CHARACTERS = 16_000_000
FILE_BYTES = 10_000_000_000
JSON_DEPTH = 100
# These formats are read whole.
YAML_BYTES = 20_000_000
JSON_BYTES = 200_000_000
WORKBOOK_BYTES = 1_000_000_000
SHEET_CELLS = 50_000_000
# A sheet that is over 99% empty is not a table, but cells strewn about.
SPARSE_SHEET_CELLS = 5_000_000
# These formats store a repeated value once, so a small file can stand for a vast table.
EXPANDED_BYTES = 500_000_000
PARQUET_EXPANSION = 200


def check_size(name: str, size: int, limit: int, what: str, fix: str) -> None:
    if size > limit:
        raise MinbertError(f"{name} is over the limit of {limit / 1e6:,g} MB for {what}. {fix}")


def check_sheet(name: str, sheet: str, height: int, width: int, filled: int) -> None:
    limit = SPARSE_SHEET_CELLS if 100 * filled < height * width else SHEET_CELLS
    if height * width > limit:
        raise MinbertError(
            f'{name}: sheet "{sheet}" spans {height:,} rows by {width:,} columns, over the limit of '
            f"{limit:,} cells. Delete stray cells far from the table, or save it as CSV."
        )


def check_workbook_text(name: str, size: int) -> None:
    what = "the text in a workbook's cells"
    check_size(name, size, EXPANDED_BYTES, what, "Delete columns that repeat long texts, or save it as CSV.")


def check_parquet(name: str, size: int, stored: int) -> None:
    limit = min(FILE_BYTES, max(EXPANDED_BYTES, PARQUET_EXPANSION * stored))
    what = "a Parquet file of its size, once unpacked"
    check_size(name, size, limit, what, "Drop columns that repeat long values, or split it.")


def check_cells(cells: Iterable[Cell], name: str, unit: str, line: int) -> None:
    for cell in cells:
        if isinstance(cell, str) and len(cell) > CELL_CHARACTERS:
            raise MinbertError(
                f"{name}, {unit} {line}: a cell is over the limit of {CELL_CHARACTERS:,} characters. "
                "Shorten it: a model reads only the start of a long text."
            )
