"""The names of a worksheet's columns, and how to tell a worksheet from any other table."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, Self

from minbert.config.schema import Column
from minbert.tables import Row, Table, cell_text
from minbert.tables.table import name_key
from minbert.worksheet.stamp import Stamp, digest, text_digest

_ROWS_SEARCHED = 20  # for a stamp, in a column that has been renamed


class Names(NamedTuple):
    """Of one task's columns."""

    prediction: str
    ok: str
    none: str
    label: str
    priority: str
    question: str
    stamp: str

    @classmethod
    def of(cls, task: str) -> Self:
        return cls(*(f"{task}_{field}" for field in cls._fields))


def place_of(table: Table, name: str) -> int | None:
    return table.column(name) if name_key(name) in map(name_key, table.columns) else None


def has_column(table: Table, name: str) -> bool:
    return name_key(name) in map(name_key, table.columns)


def is_label_column(task: str, name: str) -> bool:
    """Whether it is one that a worksheet adds: TASK_label, TASK_label_2 and so on."""
    return re.fullmatch(rf"{re.escape(name_key(task))}_label([ _]?\d+)?", name_key(name)) is not None


def stamp_place(table: Table, task: str) -> int | None:
    """Stamps are known by their form, so their column may have any name."""
    for row in islice(table.rows(), _ROWS_SEARCHED):
        for place, stamp in reversed(list(enumerate(map(Stamp.parse, row.cells)))):
            if stamp and stamp.sheet.task == digest([name_key(task)], 4):
                return place
    return place_of(table, Names.of(task).stamp)


def _first_stamps(table: Table, task: str) -> Iterator[tuple[Row, Stamp]]:
    if (place := stamp_place(table, task)) is not None:
        rows = islice(table.rows(), _ROWS_SEARCHED)
        yield from ((row, stamp) for row in rows if (stamp := Stamp.parse(row.cells[place])))


def writer_of(table: Table, task: str) -> str | None:
    """The digest of the model that wrote a worksheet."""
    return next((stamp.sheet.model for _, stamp in _first_stamps(table, task)), None)


def stamped_texts(table: Table, task: str, count: int) -> list[str] | None:
    """The names of the columns whose texts the stamps were made of, whatever they are called now."""
    starts = Counter(
        start
        for row, stamp in _first_stamps(table, task)
        for start in range(len(row.cells))
        if text_digest(row.cells[start : start + count]) == stamp.text
    )
    return next((table.columns[start : start + count] for start, _ in starts.most_common(1)), None)


def release_1_names(task: str) -> list[str]:
    return [f"{task}_{field}" for field in ("label", "label_by", "suggested", "priority")]


def is_release_1(table: Table, task: str) -> bool:
    """A lone column such as TASK_suggested is the user's."""
    found = [has_column(table, name) for name in release_1_names(task)]
    return any(found[1:3]) and sum(found) > 1


def is_worksheet(table: Table, task: str) -> bool:
    """Also one that has lost columns, so that it is refused and not read as a plain table."""
    names = Names.of(task)
    left = sum(has_column(table, name) for name in (names.prediction, names.ok, names.none, names.priority))
    return left > 1 or is_release_1(table, task) or stamp_place(table, task) is not None


def worksheet_tasks(table: Table) -> list[str]:
    """The tasks that a table is a worksheet of, as far as its header shows."""
    ending = re.compile(r"(.+)_(prediction|ok|priority|stamp|label_by|suggested)", re.IGNORECASE)
    named = dict.fromkeys(found[1] for name in table.columns if (found := ending.fullmatch(name.strip())))
    return [task for task in named if is_worksheet(table, task)]


def columns_between(table: Table, task: str) -> range:
    """Where a worksheet puts the columns for people's labels: after its marks, and before the priority."""
    names = Names.of(task)
    ok, priority = place_of(table, names.ok), place_of(table, names.priority)
    if ok is None or priority is None:
        return range(0)
    return range(ok + 1 + (place_of(table, names.none) == ok + 1), priority)


def holds_predictions(table: Table, column: Column) -> bool:
    """Whether this is a column of answers that `predict` or `discover` wrote."""
    name = name_key(table.columns[table.column(column)])
    if has_column(table, f"{name}_similarity"):
        return True
    task = name.removesuffix("_prediction")
    return task != name and any(has_column(table, f"{task}_{field}") for field in ("confidence", "low", "ok"))


def with_its_header(table: Table) -> Table:
    """A model that counts its columns expects no header, but a worksheet always has one."""
    if table.has_header:
        return table
    names = [cell_text(cell) for row in islice(table.rows(), 1) for cell in row.cells]

    def below_the_header(_: Table) -> Iterator[Row]:
        return islice(table.rows(), 1, None)

    headed = replace(table, columns=names, read=below_the_header, has_header=True)
    return headed if worksheet_tasks(headed) else table
