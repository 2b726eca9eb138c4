"""The tables that `update` is handed: codebooks, worksheets and plain labelled tables, each for its tasks."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from minbert.config.schema import Column
from minbert.data.codebook import Codebook, read_codebook
from minbert.data.codebook_table import is_codebook
from minbert.errors import MinbertError, quoted
from minbert.predict.answers import text_columns
from minbert.store.model import ModelSpec
from minbert.tables import Table, open_table
from minbert.workflows.task_history import TaskHistory
from minbert.worksheet.columns import (
    has_column,
    holds_predictions,
    is_worksheet,
    stamped_texts,
    with_its_header,
    worksheet_tasks,
)

_USE_A_WORKSHEET = "To learn from what people have checked, use predict --worksheet and then update."


@dataclass(frozen=True)
class NewTables:
    sources: Sequence[object]  # files or frames. A later one corrects an earlier one.
    tasks: Sequence[str] = ()
    text: Sequence[Column] = ()
    label: Sequence[Column] = ()
    sheet: str | None = None
    encoding: str | None = None


class LabelledTable(NamedTuple):
    source: object
    table: Table
    text: Sequence[Column]
    label: Sequence[Column]  # of a worksheet, only those that the user named
    is_worksheet: bool
    codebook: Codebook | None = None  # what people added to its second sheet, or changed there


@dataclass
class TaskTables:
    labelled: list[LabelledTable] = field(default_factory=list)
    codebooks: list[Codebook] = field(default_factory=list)

    @property
    def edits(self) -> list[Codebook]:
        return [given.codebook for given in self.labelled if given.codebook and given.codebook.classes]


def open_tables(
    spec: ModelSpec, histories: Mapping[str, TaskHistory], given: NewTables
) -> dict[str, TaskTables]:
    wanted = text_columns(spec, given.tasks, given.text)
    if given.label and len(wanted) > 1:
        raise MinbertError(f"--label is for one task. Choose among {quoted(wanted)} with --task.")
    if len(given.label) > 1 and not all(spec.kinds[name].takes_several_columns for name in wanted):
        raise MinbertError(f"This task has one label column, not {len(given.label)}.")
    found = {name: TaskTables() for name in spec.tasks}
    for source in given.sources:
        table = _opened(source, spec, wanted, given)
        if codebook := _codebook_in(source, table, given, list(chain(*wanted.values()))):
            found[_task_of(codebook, table, [histories[name] for name in wanted])].codebooks.append(codebook)
            continue
        tasks = []
        for name, text in wanted.items():
            is_meant = len(wanted) == 1 or name in given.tasks
            if is_worksheet(table, name):
                in_sheet = histories[name].edits_in(source, table)
                is_named = given.text or any(isinstance(column, int) for column in text)
                stamped = None if is_named else stamped_texts(table, name, len(text))
                labelled = LabelledTable(source, table, stamped or text, given.label, True, in_sheet)
            elif label := _label_columns(table, histories[name], given.label, is_meant=is_meant):
                labelled = LabelledTable(source, table, text, label, False)
            else:
                continue
            _require_texts(table, labelled.text)
            found[name].labelled.append(labelled)
            tasks.append(name)
        if lacking := [name for name in given.tasks if name not in tasks] or ([] if tasks else list(wanted)):
            raise _no_label_column(table, spec, lacking)
    return found


def _opened(source: object, spec: ModelSpec, wanted: dict[str, list[Column]], given: NewTables) -> Table:
    headers = {spec.tasks[name].header for name in wanted}
    header = headers.pop() if len(headers) == 1 and not (given.text or given.label) else None
    columns = list(dict.fromkeys(chain(*wanted.values(), given.label)))
    return with_its_header(
        open_table(source, columns=columns, sheet=given.sheet, header=header, encoding=given.encoding)
    )


def _codebook_in(source: object, table: Table, given: NewTables, texts: Sequence[Column]) -> Codebook | None:
    if worksheet_tasks(table):
        return None
    if isinstance(source, str | os.PathLike):
        # A codebook has a header even if the model's tables have none, and a cell may name the text's column.
        with suppress(MinbertError):  # several sheets
            table = open_table(source, sheet=given.sheet, header=True, encoding=given.encoding)
    has_texts = any(isinstance(column, str) and has_column(table, column) for column in texts)
    return read_codebook(table) if not has_texts and is_codebook(table) else None


def _task_of(codebook: Codebook, table: Table, histories: Sequence[TaskHistory]) -> str:
    """The only task with classes, or the only one that shares a class with the codebook."""
    with_classes = [history for history in histories if history.classes]
    sharing = [h for h in with_classes if any(h.current_name(name) is not None for name in codebook.classes)]
    if len(fitting := sharing or with_classes) == 1:
        return fitting[0].name
    fix = (
        f"Choose among {quoted(h.name for h in fitting)} with --task." if fitting else "No task has classes."
    )
    raise MinbertError(f"{table.name} is a codebook, which is for one task with classes. {fix}")


def _label_columns(
    table: Table, history: TaskHistory, named: Sequence[Column], *, is_meant: bool
) -> list[Column]:
    """Unless they are named, they are found only by their names, since any column may be at a position."""
    trained, is_answered = history.spec.label, has_column(table, f"{history.name}_prediction")
    if named or any(isinstance(column, int) for column in trained):
        columns = list(named or (trained if is_meant and not is_answered else ()))
    elif history.columns:
        columns = [*history.columns_in(table)]
    else:
        columns = [column for column in trained if has_column(table, str(column))]
    if answers := [column for column in columns if holds_predictions(table, column)]:
        raise MinbertError(
            f"{table.name}: {quoted(answers)} holds a model's answers, and does not show which of them a "
            f"person has checked. {_USE_A_WORKSHEET}"
        )
    return columns


def _require_texts(table: Table, columns: Sequence[Column]) -> None:
    try:
        for column in columns:
            table.column(column)
    except MinbertError as error:
        raise MinbertError(f"{error} Name the text's column with --column.") from error


def _no_label_column(table: Table, spec: ModelSpec, names: Sequence[str]) -> MinbertError:
    if any(has_column(table, f"{name}_prediction") for name in names):
        return MinbertError(
            f"{table.name} holds a model's answers, and does not show which of them a person has checked. "
            f"{_USE_A_WORKSHEET} Or name a column of people's labels with --label."
        )
    and_task = ", and its task with --task" if len(names) > 1 else ""
    expected = quoted(column for name in names for column in spec.tasks[name].label)
    return MinbertError(
        f"{table.name}: expected a worksheet, a codebook or the label column {expected}, but found "
        f"{quoted(table.columns)}. Name the column with --label{and_task}."
    )
