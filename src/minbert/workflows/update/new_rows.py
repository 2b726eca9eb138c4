"""The labels that people have given in one task's tables."""

import os
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from minbert.config import Source
from minbert.config.schema import Column
from minbert.data.examples import File, read_examples
from minbert.data.inputs import Texts, as_input
from minbert.data.source_rows import extra_places
from minbert.evaluate.labelled import say_skipped
from minbert.runtime.console import counted, say
from minbert.tables import Cell, Row, Table
from minbert.tables.cells import is_blank
from minbert.tasks.classes import Label
from minbert.workflows.labelled_rows import LabelledRow, identity, labelled_rows, meaning
from minbert.workflows.task_history import TaskHistory
from minbert.workflows.update.old_model import OldModel
from minbert.workflows.update.tables import LabelledTable
from minbert.worksheet.columns import has_column, is_release_1
from minbert.worksheet.entries import Entry, combined, labels_of
from minbert.worksheet.labelled import HARD
from minbert.worksheet.read import read_entries
from minbert.worksheet.sample import are_fair
from minbert.worksheet.stamp import Layout, Sheet, digest


class NewRow(NamedTuple):
    row: LabelledRow
    offered: tuple[Label, ...]  # the classes that its coder could choose from
    corrects: bool = True  # False for a label that a worksheet came with, and that nobody has touched
    is_repeat: bool = False  # whether it is a further row with a known text, and not that text's row again


class Batch(NamedTuple):
    """A plain table, or a worksheet with all its copies."""

    rows: list[NewRow]
    files: Sequence[File]


@dataclass
class NewRows:
    history: TaskHistory
    old_model: OldModel
    old_rows: Sequence[LabelledRow]
    context: Mapping[str, Column]  # the columns of `CONTEXT_KEYS`
    new_classes: Sequence[Label]

    def __post_init__(self) -> None:
        self.name, self.kind = self.history.name, self.history.spec.labels
        self._old_labels: dict[Hashable, list[Hashable]] = {}
        for row in self.old_rows:
            self._old_labels.setdefault(identity(row.texts), []).append(meaning(self.kind, row.label))

    def batches(self, tables: Sequence[LabelledTable]) -> list[Batch]:
        """In the order given. Worksheets that one model wrote count as copies of each other."""
        grouped: dict[object, list[tuple[LabelledTable, list[Entry]]]] = {}
        for number, given in enumerate(tables):
            entries = self._entries(given) if given.is_worksheet else []
            writer = next((entry.stamp.sheet.model for entry in entries if entry.stamp), number)
            grouped.setdefault(writer, []).append((given, entries))
        return [
            self._of_worksheets(copies) if copies[0][0].is_worksheet else self._of_plain_table(copies[0][0])
            for copies in grouped.values()
        ]

    def _entries(self, given: LabelledTable) -> list[Entry]:
        table = given.table
        texts, named = (list(map(table.column, columns)) for columns in (given.text, given.label))
        entries = read_entries(
            table, self.history.wanted(texts, named, self.new_classes), self.history.layout
        )
        if is_release_1(table, self.name):
            self.old_model.require_guesses_beside_texts(self.name, table, partial(self._inputs, given))
        if both := [entry for entry in entries if entry.overrules]:
            say(
                f"{both[0].place}: {counted(len(both), 'row has', 'rows have')} a mark beside the guess, and "
                "other labels too. Only those labels count. To add a class to a guess, give all of them."
            )
        for note in table.notes:
            say(note)
        return entries

    def _inputs(self, given: LabelledTable, rows: Sequence[Row]) -> list[Texts]:
        table, extras = given.table, self.history.spec.extras
        places = [*map(table.column, given.text), *extra_places(table, extras.names)]
        inputs = [as_input([row.cells[place] for place in places], len(given.text)) for row in rows]
        extras.require_numbers(inputs, lambda number: table.place(rows[number].line))
        return inputs

    def _of_worksheets(self, copies: Sequence[tuple[LabelledTable, list[Entry]]]) -> Batch:
        entries = combined(entry for _, found in copies for entry in found)
        is_fair = dict(zip(map(id, entries), are_fair(entries), strict=True))
        rows: list[NewRow] = []
        for given, found in copies:
            taken = [entry for entry in found if id(entry) in is_fair]
            inputs, context = self._inputs(given, [entry.row for entry in taken]), self._context(given.table)
            offered = cache(partial(self._offered, given))
            for entry, texts, label in zip(taken, inputs, labels_of(taken, self.kind), strict=True):
                cells: dict[str, Cell] = {
                    key: entry.row.cells[given.table.column(c)] for key, c in context.items()
                }
                cells = {key: cell for key, cell in cells.items() if not is_blank(cell)}
                cells |= {} if is_fair[id(entry)] else {"chosen": HARD}
                row = LabelledRow(texts, label, entry.place, cells, entry.id, _file_digest(given, entry))
                if label is not None:
                    rows.append(self._new_row(row, entry, offered(entry.stamp and entry.stamp.sheet)))
            count = sum(entry.is_new for entry in found)
            say(f"{self.name}: people gave or confirmed {counted(count, 'label')} in {given.table.name}.")
        return Batch(rows, [self._unlabelled(*copies[0])])

    def _offered(self, given: LabelledTable, sheet: Sheet | None) -> tuple[Label, ...]:
        """Those of the model that wrote the row, and those that were added in this copy of the worksheet."""
        classes = self.history.classes_when(sheet.classes) if sheet else self.history.classes
        if sheet and sheet.layout is Layout.TICKS:
            return *classes, *(name for name in self.new_classes if has_column(given.table, str(name)))
        edited = given.codebook.classes if given.codebook else ()
        return *classes, *(name for name in edited if self.history.current_name(name) is None)

    def _new_row(self, row: LabelledRow, entry: Entry, offered: tuple[Label, ...]) -> NewRow:
        if entry.stamp:
            return NewRow(row, offered, entry.is_new, entry.stamp.is_repeat)
        # A worksheet of 1.1.0 does not show which of the labels that it came with have been touched.
        is_old = meaning(self.kind, row.label) in self._old_labels.get(identity(row.texts), ())
        return NewRow(row, offered, entry.is_new and not is_old)

    def _unlabelled(self, given: LabelledTable, entries: Sequence[Entry]) -> File:
        """They show what the model will meet."""
        labelled = {entry.row.line for entry in entries}
        rows = [row for row in given.table.rows() if row.line not in labelled]
        lines = [row.line for row in rows]
        return File(
            given.table, id(given.table), len(rows), lines, self._inputs(given, rows), has_labels=True
        )

    def _context(self, table: Table) -> dict[str, Column]:
        return {key: c for key, c in self.context.items() if isinstance(c, str) and has_column(table, c)}

    def _of_plain_table(self, given: LabelledTable) -> Batch:
        spec, context = self.history.spec, self._context(given.table)
        is_as_trained = list(given.label) in (spec.label, self.history.columns_in(given.table))
        source = Source(
            path="",
            rows=given.table,
            text=list(given.text),
            label=list(given.label),
            extra_columns=spec.extras.names,
            layout=[step for step in spec.layout if is_as_trained and not step.startswith("file_")],
        ).model_copy(update=context)
        examples = read_examples([source], partial(self.kind.read_labels, separator=spec.label_separator))
        spec.extras.require_numbers(examples.texts, examples.place)
        say_skipped(examples)
        rows = labelled_rows(examples, self.kind)
        texts = [identity(row.texts) for row in rows]
        fresh = np.flatnonzero([text not in self._old_labels for text in texts])
        say(f"{self.name}: people labelled {counted(len(rows), 'row')} in {given.table.name}.")
        if "chosen" not in context and self.old_model.finds_hard(
            self.name, examples.take(fresh), given.table
        ):
            rows = [replace(row, context={**row.context, "chosen": HARD}) for row in rows]
        # In a table of mostly new rows, "No comment" has come again, and does not correct its earlier rows.
        counts, is_new_table = Counter(texts), 2 * len({texts[number] for number in fresh}) > len(set(texts))
        offered = tuple(examples.declared_classes or self.history.classes)
        new_rows = [
            NewRow(
                row,
                offered,
                is_repeat=is_new_table and min(counts[text], len(self._old_labels.get(text, ()))) > 1,
            )
            for row, text in zip(rows, texts, strict=True)
        ]
        return Batch(new_rows, examples.files)


def _file_digest(given: LabelledTable, entry: Entry) -> str:
    if not (entry.stamp and isinstance(given.source, str | os.PathLike)):
        return ""
    return "f" + digest([str(Path(given.source).resolve()), entry.stamp.sheet.model], 8)
