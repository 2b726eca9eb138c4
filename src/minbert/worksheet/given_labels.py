"""The labels that people have given in a table: in a worksheet's columns, or in the task's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from minbert.config.schema import Column
from minbert.data.examples import LabelCells
from minbert.store.model import TaskSpec
from minbert.tables import Cell, Row, Table
from minbert.tasks.renames import in_own_words
from minbert.tasks.worked import Work, has_column, work_in


@dataclass(frozen=True)
class GivenLabels:
    table: Table
    spec: TaskSpec
    work: Work | None
    columns: Sequence[Column]  # plain ones, in which every label is a person's

    @classmethod
    def find(cls, table: Table, task: str, spec: TaskSpec, named: Sequence[Column] = ()) -> Self:
        """Unless `named`, plain columns are found only by their names: any column may be at a position."""
        work = work_in(table, named[0]) if named else Work.find(table, task)
        if work:
            work.warn_of_unseen_edits()
        has_own = all(isinstance(name, str) and has_column(table, name) for name in spec.label)
        columns = named or (spec.label if has_own else [])
        return cls(table, spec, work, [] if columns and work_in(table, columns[0]) else columns)

    def __bool__(self) -> bool:
        return bool(self.work or self.columns)

    def of(self, rows: Sequence[Row]) -> list[Any]:
        """Each row's label, or None. Where both places have one, it is the one that was changed."""
        plain, work = self.in_plain_columns(rows), self.work
        if not work:
            return plain
        return [
            own if other is None or (own is not None and work.may_be_edited(row)) else other
            for row, own, other in zip(rows, self._in_worksheet(work, rows), plain, strict=True)
        ]

    def are_copies(self, rows: Sequence[Row]) -> list[bool]:
        """Whether a worksheet took each row's label from the plain columns, and nobody has changed either."""
        work = self.work
        if not work:
            return [False] * len(rows)
        pairs = zip(rows, self._in_worksheet(work, rows), self.in_plain_columns(rows), strict=True)
        return [own is not None and own == plain and not work.may_be_edited(row) for row, own, plain in pairs]

    def _in_worksheet(self, work: Work, rows: Sequence[Row]) -> list[Any]:
        cells = {self.table.columns[work.label]: [work.persons_label(row) for row in rows]}
        return [
            label if label is None else in_own_words(self.spec.labels, label, by_position=False)
            for label in self._read(rows, cells, None)
        ]

    def in_plain_columns(self, rows: Sequence[Row]) -> list[Any]:
        if not self.columns:
            return [None] * len(rows)
        places = map(self.table.column, self.columns)
        cells = {self.table.columns[i].strip(): [row.cells[i] for row in rows] for i in places}
        return [
            label if label is None else in_own_words(self.spec.labels, label)
            for label in self._read(rows, cells, self.spec.label_separator)
        ]

    def _read(
        self, rows: Sequence[Row], cells: dict[str, list[Cell]], separator: str | None
    ) -> Sequence[Any]:
        found = LabelCells(cells, lambda number: self.table.place(rows[number].line))
        return self.spec.labels.read_labels(found, separator)
