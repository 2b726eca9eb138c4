"""Tables in and out: one way to read whatever users bring, and to write predictions back."""

from minbert.tables.cells import Cell, cell_text
from minbert.tables.class_folder import is_class_folder
from minbert.tables.numbers import NotANumber, parse_number, parse_numbers
from minbert.tables.read import open_table
from minbert.tables.table import Row, Table
from minbert.tables.write import write_table

__all__ = [
    "Cell",
    "NotANumber",
    "Row",
    "Table",
    "cell_text",
    "is_class_folder",
    "open_table",
    "parse_number",
    "parse_numbers",
    "write_table",
]
