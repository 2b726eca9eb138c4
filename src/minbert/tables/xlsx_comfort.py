"""What makes a sheet good to work in: widths, a filter, colours and drop-downs. No cell's value changes."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from minbert.tables.cells import Cell, native
from minbert.tables.layout import ColumnLook, Highlight, Layout
from minbert.tables.sinks import Chunk, flat_text

WIDEST = 60  # characters
_WIDEST_NUMBER, _FILTER_BUTTON, _ROWS_MEASURED = 11, 4, 200
_LINE_HEIGHT, _MOST_LINES = 15, 27  # points. Excel's rows are at most 409 high.
_UPRIGHT_LETTERS, _LETTER_HEIGHT = 24, 6  # in a line of an upright heading; points
_FILL = 0.92  # of a wrapped line, since words do not break
_AMBER = "#FFF0C8"


def column_letter(column: int) -> str:
    from xlsxwriter.utility import xl_col_to_name

    return str(xl_col_to_name(column))


def column_widths(columns: Sequence[str], rows: Chunk, layout: Layout) -> list[int]:
    widths = [len(name) + _FILTER_BUTTON for name in columns]
    for cells in rows[:_ROWS_MEASURED]:
        for column, cell in enumerate(cells):
            widths[column] = max(widths[column], _length(native(cell)) + 1)
    for column, look in layout.looks.items():
        upright_lines = min(math.ceil(len(columns[column]) / (_FILL * _UPRIGHT_LETTERS)), 3)
        widths[column] = 2 + 2 * upright_lines if look.is_narrow else look.width or widths[column]
    return [min(width, WIDEST) for width in widths]


def heading_height(columns: Sequence[str], layout: Layout) -> int:
    upright = [len(columns[column]) for column, look in layout.looks.items() if look.is_narrow]
    return _LINE_HEIGHT + _LETTER_HEIGHT * min(max(upright, default=0), _UPRIGHT_LETTERS)


def row_height(cells: Sequence[Cell], widths: Sequence[int], wrapped: Sequence[int]) -> int:
    """In points. LibreOffice fits no row to its text."""
    lines = [
        sum(
            math.ceil(len(line) / (_FILL * widths[column])) or 1
            for line in flat_text(cells[column]).split("\n")
        )
        for column in wrapped
    ]
    return _LINE_HEIGHT * min(max(lines, default=1), _MOST_LINES)


def _length(cell: Cell) -> int:
    length = len(flat_text(cell))
    return min(length, _WIDEST_NUMBER) if isinstance(cell, float) else length


def cell_style(look: ColumnLook) -> dict[str, object]:
    style: dict[str, object] = {"valign": "top", "text_wrap": look.wraps}
    style |= {"num_format": "@", "border": 1, "border_color": "#C9D3E0"} if look.is_for_typing else {}
    style |= {"align": "center"} if look.is_narrow else {}
    return style | ({"font_color": "#8A8F98", "font_size": 8} if look.is_faint else {})


def heading_style(look: ColumnLook) -> dict[str, object]:
    style: dict[str, object] = {"bold": True, "bg_color": "#CFE0F7" if look.is_for_typing else "#E4E8EE"}
    upright = {"rotation": 90, "text_wrap": True, "align": "center", "valign": "top", "font_size": 9}
    return style | (upright if look.is_narrow else {})


def add_comfort(book: Any, sheet: Any, rows: int, columns: int, layout: Layout) -> None:
    """`rows` counts the header."""
    sheet.freeze_panes(1, layout.frozen_columns)
    if rows == 1 or not columns:
        return
    last = rows - 1
    sheet.autofilter(0, 0, last, columns - 1)
    for column, look in layout.looks.items():
        if look.hint:
            sheet.data_validation(0, column, 0, column, {"validate": "any", "input_message": look.hint[:255]})
        if look.choices:
            source, warning = look.choices
            rule = {
                "validate": "list",
                "source": source,
                "show_error": bool(warning),
                "error_type": "warning",
            }
            sheet.data_validation(1, column, last, column, rule | {"error_message": warning})
    for first, end, condition, style in (*layout.highlights, *_marked_rows(columns, layout)):
        rule = {"type": "formula", "criteria": f"={condition}", "format": book.add_format(style)}
        sheet.conditional_format(1, first, last, end, rule)


def _marked_rows(columns: int, layout: Layout) -> list[Highlight]:
    """Only in columns without a highlight, since LibreOffice shows just one of two ranges that overlap."""
    is_marked = f"OR({','.join(f'${column_letter(column)}2=TRUE' for column in layout.marks)})"
    taken = {
        column for highlight in layout.highlights for column in range(highlight.first, highlight.last + 1)
    }
    runs = [list(run) for is_taken, run in groupby(range(columns), taken.__contains__) if not is_taken]
    return [Highlight(run[0], run[-1], is_marked, {"bg_color": _AMBER}) for run in runs if layout.marks]
