"""Tables whose rows are not yet one text each, or whose labels are in no cell.

A table that has the plain shape already is left as it is, so a dev file need not share the layout.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from minbert.config.schema import Column
from minbert.data.layouts.marks import DASHES, mark_of
from minbert.tables import Cell, Row, Table, cell_text
from minbert.tables.cells import is_blank
from minbert.tables.table import name_key


def has_column(table: Table, column: Column) -> bool:
    if isinstance(column, int):
        return column <= len(table.columns)
    return name_key(column) in map(name_key, table.columns)


def from_column_per_class(table: Table, text: Column, classes: Sequence[Column]) -> Table:
    """Each filled cell is a text, and the name above it its class. The two columns are `text` and "class"."""
    places = [table.column(column) for column in classes]

    def read(_: Table) -> Iterator[Row]:
        for line, cells in table.rows():
            for place in (place for place in places if not is_blank(cells[place])):
                yield Row(line, [cells[place], table.columns[place].strip()])

    return replace(table, columns=[str(text), "class"], read=read)


def from_file_per_class(table: Table, text: Column, label: Column, name: str) -> Table:
    """Add the column `label`, with the file's or sheet's name in every row. A lone column is `text`."""
    columns = [str(text)] if len(table.columns) == 1 else table.columns

    def read(_: Table) -> Iterator[Row]:
        return (Row(line, [*cells, name]) for line, cells in table.rows())

    return replace(table, columns=[*columns, str(label)], read=read)


def continues(row: Sequence[Cell], above: Sequence[Cell], text: int, label: int) -> bool:
    """Whether a row adds nothing to the one above but a label, as merged cells do once saved as CSV."""
    others = (pair for place, pair in enumerate(zip(row, above, strict=True)) if place != label)
    return is_blank(row[text]) and all(is_blank(cell) or cell == first for cell, first in others)


def from_row_per_label(table: Table, label: int, identity: Sequence[int]) -> Table:
    """Rows that are alike in the columns `identity` become the first of them, with a list of labels.

    The first of those columns is the text. A row that has only a label goes on with the text above it.
    """

    def read(_: Table) -> Iterator[Row]:
        firsts: dict[tuple[str, ...], Row] = {}
        labels: dict[tuple[str, ...], list[Cell]] = {}
        key: tuple[str, ...] = ()
        for row in table.rows():
            if not (key and continues(row.cells, firsts[key].cells, identity[0], label)):
                key = tuple(" ".join(cell_text(row.cells[place]).split()) for place in identity)
            firsts.setdefault(key, row)
            if not is_blank(cell := row.cells[label]):
                labels.setdefault(key, []).extend(cell if isinstance(cell, list) else [cell])
        for key, (line, cells) in firsts.items():
            names = {mark: name for name in labels.get(key, ()) if (mark := mark_of(name)) not in DASHES}
            merged = list(names.values()) if key in labels else None
            yield Row(line, [*cells[:label], merged, *cells[label + 1 :]])

    return replace(table, read=read)
