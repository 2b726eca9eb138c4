"""`predict --worksheet`: besides each task's answer, a label for people to confirm or correct."""

import json
import pickle
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Any

from minbert.errors import MinbertError, quoted
from minbert.predict.answers import Answers
from minbert.runtime.console import counted, say
from minbert.tables import Cell, Row, Table, cell_text
from minbert.tables.layout import MODEL, PERSON, LabelField
from minbert.tables.table import name_key
from minbert.tasks import AnyKind
from minbert.tasks.classes import Classes
from minbert.tasks.detail import PLAIN
from minbert.tasks.worked import Work, WorkColumns, has_column
from minbert.worksheet.given_labels import GivenLabels
from minbert.worksheet.priority import Candidates

Window = list[tuple[Row, list[Cell]]]
_WIDTH = len(WorkColumns._fields)
_GIVER, _PRIORITY = map(WorkColumns._fields.index, ("giver", "priority"))


_ANSWER_FIELD = (
    r"(prediction|confidence|low|high|top\d+(_probability)?|probability_.*"
    r"|review(_reason|_labels)?|novelty|explanation|cut)"
)


def is_answer_column(task: str, name: str) -> bool:
    return re.fullmatch(f"{re.escape(task)}_{_ANSWER_FIELD}", name) is not None


def without_earlier_answers(table: Table, kinds: Mapping[str, AnyKind]) -> Table:
    """The table as it was before these tasks were answered. A lone column of such a name is a person's."""
    ours: set[str] = set()
    for task, kind in kinds.items():
        is_worksheet = Work.find(table, task) is not None
        if is_worksheet:
            ours.update(map(name_key, WorkColumns.of(task)))
        if is_worksheet or all(has_column(table, f"{task}_{field}") for field in kind.columns(PLAIN)):
            ours.update(name_key(name) for name in table.columns if is_answer_column(task, name))
            ours.update(name_key(f"{task}_{field}") for field in kind.columns(PLAIN))
    if not ours:
        return table
    say(f"{table.name} has the answers of an earlier run. The new ones take their place.")
    kept = [place for place, name in enumerate(table.columns) if name_key(name) not in ours]

    def read(_: Table) -> Iterator[Row]:
        return (Row(row.line, [row.cells[place] for place in kept]) for row in table.rows())

    return replace(table, columns=[table.columns[place] for place in kept], read=read)


@dataclass(frozen=True)
class Worksheet:
    answers: Answers
    whole: Table  # with the columns of an earlier worksheet, which `answers.table` lacks

    def __post_init__(self) -> None:
        fix = "Name the other tasks with --task, or leave out --worksheet."
        self.answers.predictor.spec.require_no_spans(self.answers.places, "A worksheet", fix)
        if taken := [name for name in self._own_columns if has_column(self.table, name)]:
            raise MinbertError(f"{self.table.name} already has a column {quoted(taken)}. Rename it.")

    @property
    def table(self) -> Table:
        return self.answers.table

    @property
    def columns(self) -> list[str]:
        """The labels come first, to be near the texts."""
        return [*self._own_columns, *self.answers.columns]

    @property
    def _own_columns(self) -> list[str]:
        return [name for task in self.answers.places for name in WorkColumns.of(task)]

    @property
    def label_fields(self) -> list[LabelField]:
        fields, places = [], [*self.table.columns, *self.columns]
        for task in self.answers.places:
            kind, names = self.answers.predictor.spec.kinds[task], WorkColumns.of(task)
            label, giver, suggested = map(places.index, (names.label, names.giver, names.suggested))
            classes = map(kind.label_of, kind.classes) if isinstance(kind, Classes) else ()
            choices = [cell_text(_as_cell(kind, own)) for own in classes]
            fields.append(LabelField(label, giver, suggested, choices, kind.kind == "classification"))
        return fields

    def windows(self, *, show_bar: bool = True) -> Generator[Window, None, None]:
        """A row's priority depends on all the others, so the rows wait in a file until the last is seen."""
        candidates = {task: Candidates() for task in self.answers.places}
        with TemporaryFile(prefix="minbert-") as spool:
            windows = self._answer_into(spool, candidates, show_bar=show_bar)
            ranks = [own.ranked(self.answers.predictor, task) for task, own in candidates.items()]
            spool.seek(0)
            number = 0
            for _ in range(windows):
                window: Window = pickle.load(spool)
                for _, added in window:
                    added[_PRIORITY : len(ranks) * _WIDTH : _WIDTH] = [own.get(number) for own in ranks]
                    number += 1
                yield window

    def _answer_into(self, spool: IO[bytes], candidates: dict[str, Candidates], *, show_bar: bool) -> int:
        """Gives the number of windows."""
        tasks = self.answers.predictor.spec.tasks
        given = {task: GivenLabels.find(self.whole, task, tasks[task]) for task in candidates}
        count, kept, whole_rows = 0, 0, self.whole.rows()
        with closing(self.answers.windows(show_bar=show_bar)) as windows:
            for window in windows:
                rows = list(islice(whole_rows, len(window)))
                by_task = [list(self._cells(n, window, rows, given[n], candidates[n])) for n in candidates]
                filled = [
                    (row, [*(cell for cells in own for cell in cells), *added])
                    for (row, added), *own in zip(window, *by_task, strict=True)
                ]
                pickle.dump(filled, spool)
                kept += sum(cells[_GIVER] == PERSON for own in by_task for cells in own)
                count += 1
        if kept:
            say(f"Kept {counted(kept, 'label')} that people gave.")
        return count

    def _cells(
        self, task: str, window: Window, whole_rows: Sequence[Row], given: GivenLabels, candidates: Candidates
    ) -> Iterator[list[Cell]]:
        """One task's cells of each row, in the order of `WorkColumns`."""
        kind, fields = given.spec.labels, self.answers.fields
        prediction = fields.index((task, "prediction"))
        confidence = fields.index((task, "confidence")) if (task, "confidence") in fields else None
        labels, plain_labels = given.of(whole_rows), given.in_plain_columns(whole_rows)
        inputs = self.answers.inputs(task, [row for row, _ in window])
        for (_, added), texts, label, plain in zip(window, inputs, labels, plain_labels, strict=True):
            if label is not None:
                candidates.pass_over(texts)
                # A correction stays marked as one, so that it goes on winning over the plain column.
                yield [_as_cell(kind, label), PERSON, None if plain is None else _as_cell(kind, plain), None]
            elif added[prediction] is None:  # it has no text to label
                candidates.pass_over(texts)
                yield [None] * _WIDTH
            elif confidence is None:  # nobody confirms a number such as 3.2871, so it is left to type
                candidates.offer(texts, None)
                yield [None] * _WIDTH
            else:
                candidates.offer(texts, float(cell_text(added[confidence])))
                suggested = _as_cell(kind, added[prediction])
                yield [suggested, MODEL, suggested, None]


def _as_cell(kind: AnyKind, label: Any) -> Cell:
    """In a form that reads back as the same label."""
    if not isinstance(kind, Classes):
        return label
    names = list(map(str, kind.names_in(label)))
    if kind.kind == "classification":
        return names[0]
    is_plain = names and not any(set(name) & set(",;|[{") for name in names)
    return ", ".join(names) if is_plain else json.dumps(names, ensure_ascii=False)
