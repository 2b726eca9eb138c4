"""A worksheet as a plain labelled table, for `train`, `evaluate` and all else that reads labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from minbert.config import Source
from minbert.data.examples import Examples, read_examples
from minbert.errors import MinbertError
from minbert.tables import Cell, Row, Table
from minbert.tables.table import name_key
from minbert.tasks.kind import Kind
from minbert.worksheet.cells import MARK, read_guess
from minbert.worksheet.columns import (
    Names,
    columns_between,
    has_column,
    is_label_column,
    is_release_1,
    place_of,
    with_its_header,
    worksheet_tasks,
)
from minbert.worksheet.entries import Entry, Wanted, combined
from minbert.worksheet.read import read_entries
from minbert.worksheet.sample import are_fair
from minbert.worksheet.stamp import Layout

HARD = "hard"  # in a `chosen` column


def read_labelled(
    sources: Sequence[Source],
    kind: type[Kind],
    separator: str | None,
    *,
    need_labels: bool = True,
    need_context: bool = False,
) -> Examples:
    """As `read_examples`, and of a worksheet only the labels that people gave."""
    prepare = partial(_as_labelled_table, has_several=kind.form == "classes", need_labels=need_labels)
    return read_examples(
        sources,
        partial(kind.read_labels, separator=separator),
        need_labels=need_labels,
        need_context=need_context,
        prepare=None if kind.form == "spans" else prepare,
    )


def _as_labelled_table(
    table: Table, source: Source, *, has_several: bool, need_labels: bool
) -> tuple[Table, Source] | None:
    if not source.label or not source.text:
        return None
    headed = with_its_header(table)
    task = _task_asked_for(headed, source)
    if task is None:
        return None
    columns = [column for column in source.label if isinstance(column, str)]
    layout = Layout.ONE if not has_several else Layout.TICKS if len(columns) > 1 else Layout.CODES
    guess = place_of(headed, Names.of(task).prediction)
    named = [guess] if guess is not None and guess in (place_of(headed, name) for name in columns) else []
    guessed = {name for row in headed.rows() if guess and has_several for name in _guessed(row, guess)}
    texts = [headed.column(column) for column in source.text]
    wanted = Wanted(task, texts, [] if named else columns, [*guessed], named=named)
    entries = combined(read_entries(headed, wanted, layout))
    if need_labels and not entries:
        raise no_labels(headed, task)
    if len(columns) > 1 and any(
        entry.stamp and entry.stamp.sheet.layout is Layout.TICKS for entry in entries
    ):
        asked = set(map(name_key, columns))
        entries = [e._replace(names=tuple(n for n in e.names if name_key(n) in asked)) for e in entries]
    return _with_labels(headed, source, task, entries, has_several=has_several)


def no_labels(table: Table, task: str) -> MinbertError:
    names = Names.of(task)
    how = (
        'Change a wrong label, or choose "person" beside a right one'
        if is_release_1(table, task)
        else f'Type {MARK} in "{names.ok}" beside a right guess, or fill in the label columns after it'
    )
    return MinbertError(f"{table.name} has no label that a person gave. {how}, and save the file.")


def _guessed(row: Row, place: int) -> Sequence[Cell]:
    return read_guess(row.cells[place], Layout.CODES) or ()


def _task_asked_for(table: Table, source: Source) -> str | None:
    """A worksheet of one task needs no label column of training's name."""
    tasks = worksheet_tasks(table)
    has_others = any(isinstance(name, str) and has_column(table, name) for name in source.label or ())
    only = tasks[0] if len(tasks) == 1 and not has_others else None
    return next((task for task in tasks if _is_asked_for(table, task, source)), only)


def _is_asked_for(table: Table, task: str, source: Source) -> bool:
    """Whether the source's labels are those of this task's part of the worksheet."""
    names = {name_key(table.columns[place]) for place in columns_between(table, task)}
    names |= {name_key(task), name_key(Names.of(task).prediction)}
    asked = [column for column in source.label or () if isinstance(column, str)]
    return any(name_key(name) in names or is_label_column(task, name) for name in asked)


def _with_labels(
    table: Table, source: Source, task: str, entries: Sequence[Entry], *, has_several: bool
) -> tuple[Table, Source]:
    added = {
        entry.row.line: [list(entry.names) if has_several else entry.names[0], None if is_fair else HARD]
        for entry, is_fair in zip(entries, are_fair(entries), strict=True)
    }

    def read(_: Table) -> Iterator[Row]:
        return (Row(row.line, [*row.cells, *added.get(row.line, [None, None])]) for row in table.rows())

    label, chosen = f"{task} (people's labels)", f"{task} (how the row was chosen)"
    labelled = replace(table, columns=[*table.columns, label, chosen], read=read)
    return labelled, source.model_copy(
        update={"label": [label], "layout": [], "coded": "labelled", "chosen": source.chosen or chosen}
    )
