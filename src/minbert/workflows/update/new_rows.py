"""The labels that people have given in the tables that `update` is handed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.config.schema import Column
from minbert.data.examples import Examples, File, extra_places
from minbert.data.inputs import as_input
from minbert.errors import MinbertError, quoted
from minbert.predict.answers import text_columns
from minbert.runtime.console import counted, say
from minbert.store.model import ModelSpec
from minbert.tables import Table, open_table
from minbert.tasks.extras import Extras
from minbert.tasks.worked import (
    HOW_TO_CONFIRM,
    USE_A_WORKSHEET,
    Work,
    has_column,
    holds_predictions,
    with_its_header,
)
from minbert.worksheet.given_labels import GivenLabels


@dataclass(frozen=True)
class NewTables:
    sources: Sequence[object]  # files or frames. A later one corrects an earlier one.
    tasks: Sequence[str] = ()
    text: Sequence[Column] = ()
    label: Sequence[Column] = ()
    sheet: str | None = None
    encoding: str | None = None


class NewRows(NamedTuple):
    rows: Examples
    is_copy: NDArray[
        np.bool_
    ]  # a worksheet took the label from the table's own column, and nobody changed it


def read_new_rows(spec: ModelSpec, tables: NewTables) -> dict[str, list[NewRows]]:
    """For each task, those of each table."""
    wanted = text_columns(spec, tables.tasks, tables.text)
    if tables.label and len(wanted) > 1:
        raise MinbertError(f"--label is for one task. Choose among {quoted(wanted)} with --task.")
    if len(tables.label) > 1 and any(spec.kinds[name].kind != "multilabel" for name in wanted):
        raise MinbertError(f"This task has one label column, not {len(tables.label)}.")
    found: dict[str, list[NewRows]] = {name: [] for name in spec.tasks}
    for source in tables.sources:
        table = _opened(source, spec, wanted, tables)
        given = {name: own for name in wanted if (own := _labels(table, spec, name, tables, len(wanted)))}
        if lacking := [name for name in tables.tasks if name not in given] or ([] if given else list(wanted)):
            raise _no_label_column(table, spec, lacking)
        rows = {
            name: _read(own, _text_places(table, wanted[name]), spec.extras(name))
            for name, own in given.items()
        }
        for note in table.notes:
            say(note)
        if not any(own.rows for own in rows.values()):
            fix = HOW_TO_CONFIRM if any(own.work for own in given.values()) else "Fill the labels in."
            raise MinbertError(f"{table.name} has no label that a person gave. {fix}")
        for name, new in rows.items():
            (file,) = new.rows.files
            share = f"{len(new.rows):,} of {counted(file.rows, 'row')}"
            left = " The model's own answers are not learned from." * bool(given[name].work)
            say(f"{name}: people labelled {share} in {table.name}.{left}")
            found[name].append(new)
    return found


def _opened(source: object, spec: ModelSpec, wanted: dict[str, list[Column]], tables: NewTables) -> Table:
    headers = {spec.tasks[name].header for name in wanted}
    header = headers.pop() if len(headers) == 1 and not (tables.text or tables.label) else None
    columns = list(dict.fromkeys(chain(*wanted.values(), tables.label)))
    return with_its_header(
        open_table(source, columns=columns, sheet=tables.sheet, header=header, encoding=tables.encoding)
    )


def _labels(table: Table, spec: ModelSpec, name: str, tables: NewTables, task_count: int) -> GivenLabels:
    task, columns = spec.tasks[name], tables.label
    is_answered = Work.find(table, name) or has_column(table, f"{name}_prediction")
    is_meant = task_count == 1 or name in tables.tasks
    if not columns and is_meant and not is_answered and any(isinstance(own, int) for own in task.label):
        columns = task.label
    if answers := [column for column in columns if holds_predictions(table, column)]:
        raise MinbertError(
            f"{table.name}: {quoted(answers)} holds a model's answers, and does not show which of them a "
            f"person has checked. {USE_A_WORKSHEET}"
        )
    return GivenLabels.find(table, name, task, columns)


def _no_label_column(table: Table, spec: ModelSpec, names: Sequence[str]) -> MinbertError:
    if any(has_column(table, f"{name}_prediction") for name in names):
        return MinbertError(
            f"{table.name} holds a model's answers, and does not show which of them a person has checked. "
            f"{USE_A_WORKSHEET} Or name a column of people's labels with --label."
        )
    and_task = ", and its task with --task" if len(names) > 1 else ""
    expected = quoted(column for name in names for column in spec.tasks[name].label)
    return MinbertError(
        f"{table.name}: expected a worksheet or the label column {expected}, but found "
        f"{quoted(table.columns)}. Name the column with --label{and_task}."
    )


def _text_places(table: Table, columns: Sequence[Column]) -> list[int]:
    try:
        return [table.column(column) for column in columns]
    except MinbertError as error:
        raise MinbertError(f"{error} Name the text's column with --column.") from error


def _read(given: GivenLabels, texts: Sequence[int], extras: Extras) -> NewRows:
    table = given.table
    places = [*texts, *extra_places(table, extras.names)]
    if set(places) & set(map(table.column, given.columns)):
        raise MinbertError(f"{table.name}: one column is named for both text and label. Name each once.")
    every = list(table.rows())
    labelled = [(row, label) for row, label in zip(every, given.of(every), strict=True) if label is not None]
    rows = [row for row, _ in labelled]
    examples = Examples(
        [as_input([row.cells[place] for place in places], len(texts)) for row in rows],
        [label for _, label in labelled],
        [File(table, id(table), len(every), [], [], has_labels=bool(rows))],
        np.array([(0, row.line) for row in rows], np.int64).reshape(-1, 2),
    )
    extras.require_numbers(examples.texts, examples.place)
    return NewRows(examples, np.array(given.are_copies(rows), bool))
