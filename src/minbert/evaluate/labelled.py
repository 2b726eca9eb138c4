"""A labelled table, read as a trained model's task reads it."""

import io
import os
from collections.abc import Iterator, Sequence
from copy import copy

from minbert.config import Source
from minbert.config.schema import Column
from minbert.data.examples import Examples
from minbert.errors import MinbertError
from minbert.runtime.console import counted, say, warn
from minbert.store.model import ModelSpec, TaskSpec
from minbert.worksheet.labelled import read_labelled


def file_examples(
    task: TaskSpec,
    data: object,
    text: Sequence[Column] | None = None,
    label: Sequence[Column] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Examples:
    texts, labels = _listed(text), _listed(label)
    if texts and len(texts) != len(task.text):
        raise MinbertError(f"This task reads {counted(len(task.text), 'text column')}, not {len(texts)}.")
    if len(labels) > 1 and not task.labels.takes_several_columns:
        raise MinbertError(f"This task has one label column, not {len(labels)}.")
    is_file = isinstance(data, str | os.PathLike)
    source = Source(
        path=str(data) if is_file else "",
        rows=None if is_file else data,
        text=texts or task.text,
        label=labels or task.label,
        extra_columns=task.extras.names,
        layout=[] if labels else [step for step in task.layout if step != "file_per_class"],
        sheet=sheet,
        encoding=encoding,
        header=None if texts or labels else task.header,
    )
    examples = read_labelled([source], type(task.labels), task.label_separator)
    task.extras.require_numbers(examples.texts, examples.place)
    say_skipped(examples)
    return examples


def examples_by_task(
    spec: ModelSpec, data: object, text: Sequence[Column], sheet: str | None, encoding: str | None
) -> dict[str, Examples]:
    """The table's rows for every task that it is labelled for. A warning says why each other is left out."""
    is_stream = isinstance(data, io.BufferedIOBase)
    if isinstance(data, io.BufferedIOBase | Iterator):  # each task reads it anew
        data = io.BytesIO(data.read()) if isinstance(data, io.BufferedIOBase) else list(data)
    found, reasons = {}, {}
    for name, task in spec.tasks.items():
        try:
            rows = file_examples(task, copy(data) if is_stream else data, text, None, sheet, encoding)
        except MinbertError as error:
            reasons[name] = str(error)
            continue
        if len(task.labels.unseen(rows.labels)) < len(rows):
            found[name] = rows
        else:  # another task's labels, in a column of the same name
            reasons[name] = "Every row has a label that this task does not know."
    if not found:
        each = " ".join(f'For "{name}": {reason}' for name, reason in reasons.items())
        raise MinbertError(f"No task can be scored on this table. {each} Name one with --task and --label.")
    for name, reason in reasons.items():
        warn(f'"{name}" is not scored. {reason}')
    return found


def _listed(columns: Column | Sequence[Column] | None) -> list[Column]:
    return [columns] if isinstance(columns, str | int) else list(columns or ())


def say_skipped(examples: Examples) -> None:
    for file in examples.files:
        for note in file.table.notes:
            say(note)
        for code in dict.fromkeys(problem.code for problem in file.problems):
            first_found, *others = (problem for problem in file.problems if problem.code == code)
            more = f" There are {len(others) + 1:,} such." if others else ""
            say(f"{file.table.place(first_found.line)}: {first_found.message}{more}")
        if lines := file.unlabelled_lines:
            first = file.table.place(lines[0])
            say(f"Skipped {counted(len(lines), 'row')} without a label, the first at {first}.")
