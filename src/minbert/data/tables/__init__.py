"""Tables in and out: one way to read whatever users bring, and to write predictions back."""

from minbert.data.tables.cells import Cell, cell_text
from minbert.data.tables.class_folder import is_class_folder
from minbert.data.tables.numbers import NotANumber, parse_number, parse_numbers
from minbert.data.tables.read import open_table
from minbert.data.tables.table import Row, Table
from minbert.data.tables.write import write_table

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
