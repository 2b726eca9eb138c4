"""Labels and marks in a worksheet's cells: as they are written, and as people type them."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from minbert.data.examples import LabelCells
from minbert.data.layouts.marks import CROSSES, DASHES, NO, is_tick, mark_of
from minbert.errors import MinbertError
from minbert.tables import Cell, Row, Table, cell_text
from minbert.tables.cells import excerpt, is_blank
from minbert.tasks.classes import label_key, spelling
from minbert.tasks.label_sets import read_label_sets
from minbert.worksheet.stamp import Layout, Typed

MARK = "x"
NO_CLASS = "(none)"


def is_mark(cell: Cell) -> bool:
    """A cross is none, since some people mean yes by it and others no."""
    mark = mark_of(cell)
    return mark in ("ok", *NO) or (is_tick(mark) and mark not in CROSSES)


def read_mark(table: Table, row: Row, place: int | None) -> bool | None:
    """None for a blank cell."""
    if place is None or is_blank(cell := row.cells[place]) or mark_of(cell) in DASHES:
        return None
    if not is_mark(cell):
        raise MinbertError(
            f'{table.place(row.line)}: "{excerpt(cell)}" in column "{table.columns[place]}" is no mark. '
            f"Type {MARK} or 1 there, or leave it blank."
        )
    return mark_of(cell) not in NO


def classes_text(names: Sequence[Cell]) -> str:
    """Several classes in one cell. Their names often have commas, so semicolons part them."""
    texts = list(map(cell_text, names))
    joined = "; ".join(texts) or NO_CLASS
    return joined if _parts(joined) == texts else json.dumps(texts, ensure_ascii=False)


def read_guess(cell: Cell, layout: Layout) -> Typed:
    if is_blank(cell):
        return None
    return (cell,) if layout is Layout.ONE else tuple(_parts(cell))


def _parts(cell: Cell) -> list[str]:
    if isinstance(cell, list | tuple):
        return list(map(cell_text, cell))
    text = cell_text(cell).strip()
    if text.startswith("["):
        with suppress(ValueError, RecursionError):
            return list(map(cell_text, json.loads(text)))
    return [] if text == NO_CLASS else [part.strip() for part in text.split(";") if part.strip()]


@dataclass(frozen=True)
class LabelColumns:
    """Columns that together hold one label a row."""

    table: Table
    layout: Layout
    places: Sequence[int]
    classes: Collection[str] = ()  # the keys of those that are known
    none: int | None = None  # the column that says "checked, and it has no class"
    native: int | None = None  # the table's own column, if it has one alone. It is read as training reads it.
    separator: str | None = None

    def read(self, row: Row) -> Typed:
        filled = [place for place in self.places if row.cells[place] is not None]  # quick, for many ticks
        filled = [place for place in filled if not is_blank(row.cells[place])]
        if self.layout is Layout.TICKS:
            names: list[Cell] = [
                self.table.columns[p].strip() for p in filled if read_mark(self.table, row, p)
            ]
        elif self.layout is Layout.CODES:
            names = [name for place in filled for name in self._names(row, place)]
        else:
            names = [row.cells[place] for place in filled]
        if not (filled or self.says_none(row)):
            return None
        return tuple({label_key(cell_text(name)): name for name in names}.values())

    def says_none(self, row: Row) -> bool:
        return bool(read_mark(self.table, row, self.none))

    def _names(self, row: Row, place: int) -> Iterator[Any]:
        cell = row.cells[place]
        if label_key(cell_text(cell)) in self.classes:
            yield spelling(cell)
        elif mark_of(cell) in (*DASHES, "none"):
            return
        elif place == self.native and not all(label_key(part) in self.classes for part in _parts(cell)):
            cells = LabelCells({self.table.columns[place]: [cell]}, lambda _: self.table.place(row.line))
            yield from read_label_sets(cells, self.separator)[0] or ()
        else:
            for part in _parts(cell):
                pieces = [piece.strip() for piece in re.split("[,|]", part) if piece.strip()]
                is_list = label_key(part) not in self.classes and any(
                    label_key(p) in self.classes for p in pieces
                )
                yield from pieces if is_list else [part]
