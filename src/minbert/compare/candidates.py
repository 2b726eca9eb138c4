"""What `compare` gets answers from: a model, which must not have trained on a row, or a column of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minbert.compare.forms import FORMS
from minbert.config.schema import Column
from minbert.data.examples import Examples, LabelCells, extra_places
from minbert.data.inputs import as_input, extras_of
from minbert.errors import MinbertError
from minbert.evaluate.model_rows import ModelRows
from minbert.predict.loading import open_predictor
from minbert.predict.predictor import Predictor
from minbert.runtime.console import progress_bar
from minbert.store.lineage import Update, renames_of
from minbert.store.model import TaskSpec
from minbert.tasks.classes import Classes, Label, label_key
from minbert.tasks.renames import classes_in, in_own_words, renamed, with_names


@dataclass(frozen=True)
class Candidate:
    folder: Path
    later: Sequence[Update] = ()  # those that made the newest of the compared models from this one
    source: "Candidate | None" = None  # of an export: its model, which knows the rows that both trained on

    @cached_property
    def known(self) -> ModelRows:
        known = ModelRows.of(self.folder)
        return replace(known, stored=self.source.known.stored) if self.source else known

    def open(self, device: str) -> Predictor:
        return open_predictor(self.folder, "cpu" if self.known.spec.export else device)

    def classes(self, task: str) -> list[Label]:
        return [self._name(task, name) for name in classes_in(self.known.spec.kinds[task])]

    def ancestors(self, task: str) -> dict[str, list[Label]]:
        """By each class's key, the further classes that a row gets with it."""
        kind = self.known.spec.kinds[task]
        if not (isinstance(kind, Classes) and kind.parents_are_classes):
            return {}
        return {
            label_key(self._name(task, name)): [self._name(task, up) for up in kind.ancestors(name)]
            for name in kind.classes
        }

    def as_read(self, task: str, rows: Examples) -> Examples:
        """With this model's extra columns, which another of the compared models may not share."""
        extras = self.known.spec.extras(task)
        if not extras.names:
            return (
                replace(rows, texts=list(map(tuple, rows.texts))) if any(map(extras_of, rows.texts)) else rows
            )
        cells: dict[tuple[int, int], list[object]] = {}
        for number in set(rows.origins[:, 0].tolist()):
            table = rows.files[number].table
            places = extra_places(table, extras.names)
            cells |= {(number, row.line): [row.cells[i] for i in places] for row in table.rows()}
        pairs = zip(rows.texts, rows.origins.tolist(), strict=True)
        texts = [as_input([*row, *cells[number, line]], len(row)) for row, (number, line) in pairs]
        extras.require_numbers(texts, rows.place)
        return replace(rows, texts=texts)

    def out_of_fold(self, task: str, rows: Examples) -> NDArray[np.bool_]:
        record = self.known.record.tasks.get(task)
        if record is None or record.out_of_fold is None:
            return np.zeros(len(rows), bool)
        return np.isin(self.as_read(task, rows).keys, record.scored)

    def has_not_learned(self, task: str, rows: Examples) -> NDArray[np.bool_]:
        """The rows that it can answer without having learned them."""
        return self.out_of_fold(task, rows) | ~self.known.record.trained_on(
            task, self.as_read(task, rows).keys
        )

    def answers(self, predictor: Predictor, task: str, rows: Examples) -> list[Any]:
        kind, is_stored = predictor.spec.kinds[task], self.out_of_fold(task, rows)
        rows = self.as_read(task, rows)
        outputs, others = kind.no_outputs(len(rows)), rows.take(~is_stored).texts
        with progress_bar("Scoring", len(others)) as advance:
            outputs[~is_stored] = predictor.run({task: others}, advance=advance).outputs[task]
        if is_stored.any():
            outputs[is_stored] = self.known.out_of_fold({task: rows.take(is_stored)})[task]
        if is_stored.any() and self.source:  # those are its model's, so add what exporting changed
            texts = {task: rows.take(is_stored).texts}
            before, after = (way.run(texts).outputs[task] for way in (self.source.open("cpu"), predictor))
            outputs[is_stored] = kind.shifted(outputs[is_stored], before, after)
        answers = (kind.as_label(answer["prediction"]) for answer in kind.predictions(outputs))
        return [with_names(kind, label, lambda name: self._name(task, name)) for label in answers]

    def _name(self, task: str, name: Label) -> Label:
        return renamed(name, *renames_of(self.later, task))


def column_of(rows: Examples, column: Column, task: TaskSpec) -> list[Any]:
    """Outside predictions, from the tables that the rows are in. A blank is no class, and so is wrong."""
    found, kind, blank = {}, task.labels, FORMS[task.labels.form].blank
    for number, file in enumerate(rows.files):
        table, wanted = file.table, set(rows.origins[rows.origins[:, 0] == number, 1].tolist())
        place = table.column(column)
        cells = {row.line: row.cells[place] for row in table.rows() if row.line in wanted}
        places = list(map(table.place, cells))
        text_of = dict(zip(map(tuple, rows.origins.tolist()), rows.texts, strict=True))
        texts = [text_of[number, line] for line in cells]
        read = LabelCells({table.columns[place]: list(cells.values())}, places.__getitem__, texts)
        for line, label in zip(cells, kind.read_labels(read, task.label_separator), strict=True):
            if label is None and blank is None:
                raise MinbertError(
                    f'{table.place(line)}: "{table.columns[place]}" has no number. Fill it in.'
                )
            found[number, line] = blank if label is None else in_own_words(kind, label)
    return [found[number, line] for number, line in rows.origins.tolist()]
