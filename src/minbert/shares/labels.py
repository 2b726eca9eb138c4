"""The labels that people gave in a table, read as training reads them. A worksheet's guesses are none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from minbert.config import Source
from minbert.data.layouts.reshape import has_column
from minbert.errors import quoted
from minbert.runtime.console import counted
from minbert.store.model import TaskSpec
from minbert.tables import Row, Table
from minbert.tables.cells import is_blank
from minbert.worksheet.columns import worksheet_tasks
from minbert.worksheet.labelled import read_labelled

ROWS_AT_ONCE = 20_000


class Given(NamedTuple):
    """Of some rows, by their lines."""

    labels: dict[int, Any]
    left_out: set[int]  # no rows in their own right, such as totals


class GivenLabels:
    """Reads a little ahead of the counting, so that memory does not grow with the table."""

    def __init__(self, task: TaskSpec, table: Table, texts: Sequence[int]) -> None:
        self.task, self.table, self.texts = task, table, texts
        self._notes: dict[str, str] = {}  # the first of each sort
        self._warnings: dict[str, str] = {}
        self._left_out = 0
        # A position says where the label was in the training file, and nothing about a table with names.
        found = [
            c for c in task.label if has_column(table, c) and not (isinstance(c, int) and table.has_header)
        ]
        self._places = [place for place in map(self._place, found) if place not in texts]
        is_worksheet = bool(worksheet_tasks(table))
        is_readable = is_worksheet or len(self._places) == len(task.label)
        if self._places and not is_readable:
            missing = quoted(column for column in task.label if column not in found)
            self._warnings["missing"] = f"People's labels were not used, since {table.name} lacks {missing}."
        self._is_worksheet, self._ahead = is_worksheet, self._each_row() if is_readable else None

    def of(self, rows: Sequence[Row]) -> Given:
        """For the table's next rows."""
        given = Given({}, set())
        for line, part in islice(self._ahead or (), len(rows)):
            if line in part.labels:
                given.labels[line] = part.labels[line]
            elif line in part.left_out:
                given.left_out.add(line)
        return given

    @property
    def notes(self) -> list[str]:
        left_out = (
            f"Left out {counted(self._left_out, 'row')} with totals, or with a further label of a text."
        )
        return [*self._notes.values(), *[left_out] * bool(self._left_out)]

    @property
    def warnings(self) -> list[str]:
        return list(self._warnings.values())

    def _place(self, column: str | int) -> int:
        """The first, if several have the name."""
        return self.table.columns.index(column) if column in self.table.columns else self.table.column(column)

    def _each_row(self) -> Iterator[tuple[int, Given]]:
        rows, most = self.table.rows(), None if "row_per_label" in self.task.layout else ROWS_AT_ONCE
        while part := list(islice(rows, most)):
            given = self._read(part)
            yield from ((row.line, given) for row in part)

    def _read(self, rows: list[Row]) -> Given:
        task = self.task
        filled = {row.line for row in rows if not all(is_blank(row.cells[place]) for place in self._places)}
        if not filled and not self._is_worksheet:
            return Given({}, set())
        source = Source(
            path="",
            rows=replace(self.table, read=lambda _: iter(rows)),
            text=[place + 1 for place in self.texts],
            label=task.label,
            layout=[step for step in task.layout if step != "file_per_class"],
        )
        examples = read_labelled([source], type(task.labels), task.label_separator, need_labels=False)
        (file,), lines = examples.files, examples.origins[:, 1].tolist()
        if unseen := task.labels.unseen(examples.labels):
            first = self.table.place(lines[unseen[0]])
            if 2 * len(unseen) > len(lines):
                reason = f"most are unknown to the model, as at {first}"
                self._warnings.setdefault(
                    "other", f"The labels in {quoted(task.label)} were not used, since {reason}."
                )
                return Given({}, set())
            self._warnings.setdefault(
                "unseen", f"Labels that the model does not know have no figure, as at {first}."
            )
        for line, code, message in file.problems:
            if code != "totals":
                self._notes.setdefault(code, f"{self.table.place(line)}: {message}")
        left_out = filled.difference(lines, file.unlabelled_lines)
        self._left_out += len(left_out)
        return Given(dict(zip(lines, examples.labels, strict=True)), left_out)
