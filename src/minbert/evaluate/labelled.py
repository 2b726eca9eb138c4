"""A labelled table, read as a trained model's task reads it."""

import os
from collections.abc import Sequence
from functools import partial

from minbert.config import Source
from minbert.config.schema import Column
from minbert.data.examples import Examples, read_examples
from minbert.errors import MinbertError
from minbert.runtime.console import counted, say
from minbert.store.model import TaskSpec
from minbert.tasks.worked import without_models_answers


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
        sheet=sheet,
        encoding=encoding,
        header=None if texts or labels else task.header,
    )
    examples = read_examples([source], partial(task.labels.read_labels, separator=task.label_separator))
    task.extras.require_numbers(examples.texts, examples.place)
    say_skipped(examples)
    return without_models_answers(examples, [source])


def _listed(columns: Column | Sequence[Column] | None) -> list[Column]:
    return [columns] if isinstance(columns, str | int) else list(columns or ())


def say_skipped(examples: Examples) -> None:
    for file in examples.files:
        for note in file.table.notes:
            say(note)
        if file.problems:
            problem, count = file.problems[0], counted(len(file.problems), "span was", "spans were")
            say(f"{count} mended or left out. {file.table.place(problem.line)}: {problem.message}")
        if lines := file.unlabelled_lines:
            first = file.table.place(lines[0])
            say(f"Skipped {counted(len(lines), 'row')} without a label, the first at {first}.")
