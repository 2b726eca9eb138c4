"""A table without the columns that an earlier run of `predict` added."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from minbert.runtime.console import say
from minbert.tables import Row, Table
from minbert.tables.table import name_key
from minbert.tasks import AnyKind
from minbert.tasks.detail import PLAIN
from minbert.worksheet.columns import (
    Names,
    has_column,
    is_label_column,
    is_worksheet,
    release_1_names,
    stamp_place,
)

_ANSWER_FIELD = (
    r"(prediction|confidence|low|high|top\d+(_probability)?|probability_.*"
    r"|review(_reason|_labels)?|novelty|explanation|cut)"
)


def without_earlier_answers(table: Table, kinds: Mapping[str, AnyKind]) -> Table:
    """A lone column with the name of an answer is a person's, and stays."""
    ours: set[str] = set()
    for task, kind in kinds.items():
        if was_worked_in := is_worksheet(table, task):
            ours.update(Names.of(task), release_1_names(task))
            stamp = stamp_place(table, task)
            ours.update(
                name for i, name in enumerate(table.columns) if i == stamp or is_label_column(task, name)
            )
        answers = [f"{task}_{field}" for field in kind.columns(PLAIN)]
        if was_worked_in or all(has_column(table, name) for name in answers):
            ours.update(
                answers, filter(re.compile(f"{re.escape(task)}_{_ANSWER_FIELD}").fullmatch, table.columns)
            )
    if not ours:
        return table
    say(f"{table.name} has the answers of an earlier run. The new ones take their place.")
    keys = set(map(name_key, ours))
    kept = [place for place, name in enumerate(table.columns) if name_key(name) not in keys]

    def read(_: Table) -> Iterator[Row]:
        return (Row(row.line, [row.cells[place] for place in kept]) for row in table.rows())

    return replace(table, columns=[table.columns[place] for place in kept], read=read)
