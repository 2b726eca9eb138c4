"""The tables in which an updated model keeps its labelled rows, and the same rows as training takes them."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from minbert.config import Config, Source, TaskConfig
from minbert.config.schema import CONTEXT_KEYS, Column
from minbert.data.examples import Examples, File
from minbert.data.inputs import Texts, extras_of
from minbert.tables import Table, open_table
from minbert.tables.cells import json_value
from minbert.tasks.label_sets import as_cell, unknown_in
from minbert.workflows.labelled_rows import ORIGIN_COLUMNS, LabelledRow


def context_columns(task: TaskConfig) -> dict[str, Column]:
    """By `CONTEXT_KEYS`, as the task or its first file to have one names it."""
    places = [task, *task.train]
    return {
        key: column
        for key in CONTEXT_KEYS
        if (column := next((getattr(p, key) for p in places if getattr(p, key) is not None), None))
        is not None
    }


def kept_source(
    path: str,
    task: TaskConfig,
    rows: Sequence[LabelledRow],
    unlabelled: Iterable[Texts],
    spelled: Callable[[Any], Any],
) -> Source | None:
    """A file that has yet to be written. Its columns keep the task's names, where it has names for them."""
    columns = [*task.text, *task.label]
    if len(task.label) > 1 or not all(isinstance(name, str) for name in columns):
        columns = [*(f"text{i + 1}" for i in range(len(task.text))), "label"]
    extras: list[Column] = list(map(str, task.extra_columns))
    named = context_columns(task)
    keys = [key for key in CONTEXT_KEYS if key in named or any(key in row.context for row in rows)]
    context = {key: name if isinstance(name := named.get(key), str) else f"{key} column" for key in keys}

    def record(row: LabelledRow) -> dict[Column, Any]:
        cells: dict[Column, Any] = {name: json_value(row.context.get(key)) for key, name in context.items()}
        label = None if row.label is None else _as_cell(spelled(row.label), row.texts)
        inputs = dict(zip([*columns, *extras], (*row.texts, label, *extras_of(row.texts)), strict=True))
        origin = dict(zip(ORIGIN_COLUMNS, (row.id, row.file), strict=True)) if row.id else {}
        return inputs | {name: cell for name, cell in cells.items() if name not in inputs} | origin

    records = [*map(record, rows), *(record(LabelledRow(texts, None, "")) for texts in unlabelled)]
    source = Source(
        path=path, rows=records, text=columns[:-1], label=columns[-1:], extra_columns=extras or None
    )
    return source.model_copy(update=context) if records else None


def _as_cell(label: Any, texts: Texts) -> Any:
    if not isinstance(label, tuple):
        return label
    if unknown_in(label):
        return as_cell(label)
    return [_span(item, texts[0]) if isinstance(item, tuple) else item for item in label]


def _span(span: Any, text: str) -> dict[str, Any]:
    return {"start": span.start, "end": span.end, "label": span.type, "text": text[span.start : span.end]}


def as_examples(
    rows: Sequence[LabelledRow], source: Source | None = None, others: Sequence[File] = ()
) -> Examples:
    """`others` only lend their unlabelled rows."""
    table = open_table(source.rows) if source else Table("", [], lambda _: iter(()))
    table.name = source.path if source else ""
    lines = range(1, len(rows) + 1)
    context = {
        key: {line: row.context.get(key) for line, row in zip(lines, rows, strict=True)}
        for key in CONTEXT_KEYS
    }
    present = {
        key: cells for key, cells in context.items() if any(cell is not None for cell in cells.values())
    }
    kept = File(table, table.name, len(rows), [], [], has_labels=bool(rows), context=present)
    unlabelled = list(map(_without_labelled_rows, (file for file in others if file.unlabelled_lines)))
    origins = np.array([(0, line) for line in lines], np.int64).reshape(-1, 2)
    return Examples(
        [row.texts for row in rows],
        [row.label for row in rows],
        [kept, *unlabelled] if source or rows else [],
        origins,
    )


def _without_labelled_rows(file: File) -> File:
    """What there was to say about reading it has been said."""
    table, lines = replace(file.table, notes=[]), file.unlabelled_lines
    return File(table, file.identity, len(lines), lines, file.unlabelled_texts, has_labels=False)


def kept_texts(config: Config) -> dict[str, str]:
    """The text of each file that `config` names in the model's own folder."""
    sources = [source for task in config.tasks.values() for source in (*task.train, *task.dev, *task.test)]
    return {
        source.path: "".join(_line(record) for record in source.rows)
        for source in sources
        if source.rows is not None and source.path
    }


def _line(record: Mapping[str, Any]) -> str:
    line = json.dumps(record, ensure_ascii=False)
    return (line if line.isprintable() else json.dumps(record)) + "\n"
