"""A table that minbert answered and people worked in: which of its labels are a person's.

`predict --worksheet` fills a label in for every row, and keeps a hidden copy of it. A label is a person's if
they say so, or if it differs from that copy. Any other is the model's own answer, and is never learned from.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from minbert.config import Source
from minbert.config.schema import Column
from minbert.data.examples import Examples
from minbert.errors import MinbertError
from minbert.runtime.console import counted, warn
from minbert.tables import Cell, Row, Table, cell_text
from minbert.tables.cells import excerpt, is_blank
from minbert.tables.layout import MODEL, PERSON
from minbert.tables.table import name_key
from minbert.tasks.classes import label_key, spelling

HOW_TO_CONFIRM = f'Change a wrong label, or choose "{PERSON}" beside a right one, and save the file.'
USE_A_WORKSHEET = "To learn from what people have checked, use predict --worksheet and then update."


class WorkColumns(NamedTuple):
    label: str
    giver: str
    suggested: str
    priority: str

    @classmethod
    def of(cls, task: str) -> Self:
        return cls(f"{task}_label", f"{task}_label_by", f"{task}_suggested", f"{task}_priority")


@dataclass(frozen=True)
class Work:
    """Where one task's columns are in a worksheet. None is for a column that someone has deleted."""

    table: Table
    task: str
    label: int
    giver: int
    suggested: int | None
    prediction: int | None

    @classmethod
    def find(cls, table: Table, task: str) -> Self | None:
        names = WorkColumns.of(task)
        label, giver, suggested, prediction = (
            table.column(name) if has_column(table, name) else None
            for name in (names.label, names.giver, names.suggested, f"{task}_prediction")
        )
        if label is None or giver is None:
            return None
        return cls(table, task, label, giver, suggested, prediction)

    def persons_label(self, row: Row) -> Cell:
        """None where no person gave one."""
        label = row.cells[self.label]
        if is_blank(label) or not (self._says_person(row) or self.is_edited(row)):
            return None
        return _unguarded(label)

    def is_edited(self, row: Row) -> bool:
        if self.suggested is None:
            return False
        label = row.cells[self.label]
        # A sort that left the hidden column behind would make every answer look like a correction.
        if self._is_out_of_step(row) and _letters(label) == _letters(self._prediction(row)):
            return False
        return _key(label) != _key(row.cells[self.suggested])

    def may_be_edited(self, row: Row) -> bool:
        return self.suggested is None or self.is_edited(row)

    def warn_of_unseen_edits(self) -> None:
        table, names = self.table, WorkColumns.of(self.task)
        if self.suggested is None:
            warn(
                f'{table.name} has lost its hidden column "{names.suggested}", which shows what was '
                f'edited. Only labels with "{PERSON}" in "{names.giver}" count.'
            )
        odd = [
            row.line for row in table.rows() if self._is_out_of_step(row) and self.persons_label(row) is None
        ]
        if odd:
            warn(
                f'{table.place(odd[0])}: "{self.task}_prediction" has been changed or moved, in '
                f'{counted(len(odd), "row")} in all. It is never read as a label: correct "{names.label}".'
            )

    def _says_person(self, row: Row) -> bool:
        giver = name_key(row.cells[self.giver])
        if giver not in (PERSON, MODEL, ""):
            raise MinbertError(
                f'{self.table.place(row.line)}: "{excerpt(row.cells[self.giver])}" in column '
                f'"{self.table.columns[self.giver]}" is neither "{PERSON}" nor "{MODEL}". Fix the cell.'
            )
        return giver == PERSON

    def _prediction(self, row: Row) -> Cell:
        return None if self.prediction is None else row.cells[self.prediction]

    def _is_out_of_step(self, row: Row) -> bool:
        """Whether the two copies of the model's answer differ."""
        if self.suggested is None or self.prediction is None or name_key(row.cells[self.giver]) != MODEL:
            return False
        return _letters(row.cells[self.suggested]) != _letters(row.cells[self.prediction])


def has_column(table: Table, name: str) -> bool:
    return name_key(name) in map(name_key, table.columns)


def _key(cell: Cell) -> str:
    return label_key(spelling(_unguarded(cell)))


def _letters(cell: Cell) -> str:
    """The same however a list of classes is written."""
    return "".join(letter for letter in _key(cell) if letter not in '[]",\\ ')


def _unguarded(cell: Cell) -> Cell:
    """Without the apostrophe that a CSV file has before what looks like a formula."""
    return cell[1:] if isinstance(cell, str) and cell.startswith(("'=", "'+", "'-", "'@")) else cell


def with_its_header(table: Table) -> Table:
    """A model that counts its columns expects no header, but a worksheet always has one."""
    if table.has_header:
        return table
    names = [cell_text(cell) for row in islice(table.rows(), 1) for cell in row.cells]
    if not any(f"{name}_by" in names for name in names if name.endswith("_label")):
        return table

    def below_the_header(_: Table) -> Iterator[Row]:
        return islice(table.rows(), 1, None)

    return replace(table, columns=names, read=below_the_header, has_header=True)


def holds_predictions(table: Table, column: Column) -> bool:
    """Whether this is a column of answers that `predict` wrote."""
    name = name_key(table.columns[table.column(column)])
    task = name.removesuffix("_prediction")
    return task != name and (has_column(table, f"{task}_confidence") or has_column(table, f"{task}_low"))


def work_in(table: Table, column: Column) -> Work | None:
    """If this is the label column of a worksheet."""
    name = name_key(column if isinstance(column, str) else table.columns[min(column, len(table.columns)) - 1])
    return Work.find(table, name.removesuffix("_label")) if name.endswith("_label") else None


def without_models_answers(examples: Examples, sources: Sequence[Source]) -> Examples:
    """Leave out a worksheet's unconfirmed rows, for commands that read it as a plain labelled table."""
    unconfirmed = np.zeros(len(examples), bool)
    for number, (file, source) in enumerate(zip(examples.files, sources, strict=True)):
        work = work_in(file.table, source.label[0]) if file.has_labels and source.label else None
        if not work:
            continue
        table, name, is_here = work.table, WorkColumns.of(work.task).label, examples.origins[:, 0] == number
        work.warn_of_unseen_edits()
        lines = [row.line for row in table.rows() if work.persons_label(row) is None]
        own = is_here & np.isin(examples.origins[:, 1], lines)
        if own.sum() == is_here.sum():
            raise MinbertError(f'{table.name}: no person has confirmed a label in "{name}". {HOW_TO_CONFIRM}')
        if count := int(own.sum()):
            warn(f'{table.name}: left out {counted(count, "row")} whose "{name}" no person confirmed.')
        unconfirmed |= own
    return examples.take(~unconfirmed) if unconfirmed.any() else examples
