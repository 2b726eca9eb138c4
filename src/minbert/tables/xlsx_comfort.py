"""What makes a sheet good to work in: widths, a filter, colours and drop-downs. No cell's value changes."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from minbert.tables.cells import Cell, native
from minbert.tables.layout import MODEL, PERSON, LabelField, Layout
from minbert.tables.sinks import Chunk, flat_text

CLASSES_SHEET = "classes"  # hidden, with a column for each field
WIDEST = 60  # characters
_WIDEST_NUMBER, _FILTER_BUTTON, _ROWS_MEASURED = 11, 4, 200
_LINE_HEIGHT, _MOST_LINES = 15, 8
_AMBER, _GREEN, _BLUE = "#FFF0C8", "#CDEBD0", "#E6F0FC"


def column_widths(columns: Sequence[str], rows: Chunk, layout: Layout) -> list[int]:
    widths = [len(name) + _FILTER_BUTTON for name in columns]
    for cells in rows[:_ROWS_MEASURED]:
        for column, cell in enumerate(cells):
            widths[column] = max(widths[column], _length(native(cell)) + 1)
    for field in layout.fields:
        widths[field.column] = max([widths[field.column], *(len(name) + 1 for name in field.classes)])
    return [min(width, WIDEST) for width in widths]


def row_height(rows: Chunk) -> int:
    """In points, for nine texts in ten. LibreOffice fits no row to its text, and sorting moves no heights."""
    longest = sorted(max(_length(native(cell)) for cell in cells) for cells in rows[:_ROWS_MEASURED] if cells)
    lines = math.ceil(longest[len(longest) * 9 // 10] / WIDEST) if longest else 1
    return _LINE_HEIGHT * min(max(lines, 1), _MOST_LINES)


def _length(cell: Cell) -> int:
    length = len(flat_text(cell))
    return min(length, _WIDEST_NUMBER) if isinstance(cell, float) else length


def add_comfort(book: Any, sheet: Any, rows: int, columns: int, layout: Layout) -> None:
    """`rows` counts the header."""
    sheet.freeze_panes(1, 0)
    if rows == 1 or not columns:
        return
    last = rows - 1
    sheet.autofilter(0, 0, last, columns - 1)

    def colour(left: int, right: int, condition: str, fill: str) -> None:
        """By a rule, so that the colours follow the rows when those are sorted or edited."""
        rule = {"type": "formula", "criteria": f"={condition}", "format": book.add_format({"bg_color": fill})}
        sheet.conditional_format(1, left, last, right, rule)

    for number, field in enumerate(layout.fields):
        label, giver, suggested = (f"${_letter(c)}2" for c in (field.column, field.giver, field.suggested))
        is_persons = f'AND({label}<>"",OR({giver}="{PERSON}",{label}&""<>{suggested}&""))'
        for column in (field.column, field.giver):
            colour(column, column, is_persons, _GREEN)
            colour(column, column, "TRUE", _BLUE)
        sheet.data_validation(1, field.giver, last, field.giver, _who_gave_it())
        if field.classes:
            sheet.data_validation(1, field.column, last, field.column, _one_of_the_classes(field, number))
    if layout.marks:
        is_marked = f"OR({','.join(f'${_letter(column)}2=TRUE' for column in layout.marks)})"
        own_colours = {column for field in layout.fields for column in (field.column, field.giver)}
        for is_taken, run in groupby(range(columns), own_colours.__contains__):
            if not is_taken:  # LibreOffice shows only one of two ranges that overlap
                neighbours = list(run)
                colour(neighbours[0], neighbours[-1], is_marked, _AMBER)


def _who_gave_it() -> dict[str, Any]:
    return {
        "validate": "list",
        "source": [PERSON, MODEL],
        "input_message": f'Choose "{PERSON}" if the label is right. A label that you change counts anyway.',
    }


def _one_of_the_classes(field: LabelField, number: int) -> dict[str, Any]:
    return {
        "validate": "list",
        "source": f"={CLASSES_SHEET}!${_letter(number)}$1:${_letter(number)}${len(field.classes)}",
        "show_error": field.is_one_class,
        "error_type": "warning",
        "error_title": "A new class?",
        "error_message": "This is not one of the model's classes. Keep it only if you mean a new one.",
    }


def _letter(column: int) -> str:
    from xlsxwriter.utility import xl_col_to_name

    return str(xl_col_to_name(column))
