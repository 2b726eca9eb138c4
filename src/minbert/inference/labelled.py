"""The labelled rows that a trained model is scored on."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from minbert.config import Source
from minbert.config.files import read_draft
from minbert.config.schema import Column
from minbert.data.examples import Examples, read_examples
from minbert.errors import MinbertError, quoted
from minbert.runtime.console import counted, say
from minbert.spec.model import ModelSpec, TaskSpec
from minbert.spec.stored import CONFIG_FILE, stored_configs
from minbert.tasks.corpus import read_dev


def file_examples(
    task: TaskSpec,
    data: object,
    text: Sequence[Column] | None,
    label: Sequence[Column] | None,
    sheet: str | None,
) -> Examples:
    texts, labels = _listed(text), _listed(label)
    if texts and len(texts) != len(task.text):
        raise MinbertError(f"This task reads {counted(len(task.text), 'text column')}, not {len(texts)}.")
    if len(labels) > 1 and task.labels.kind != "multilabel":
        raise MinbertError(f"This task has one label column, not {len(labels)}.")
    is_file = isinstance(data, str | os.PathLike)
    source = Source(
        path=str(data) if is_file else "",
        rows=None if is_file else data,
        text=texts or task.text,
        label=labels or task.label,
        sheet=sheet,
        header=None if texts or labels else task.header,
    )
    examples = read_examples([source], partial(task.labels.read_labels, separator=task.label_separator))
    _say_skipped(examples)
    return examples


def _listed(columns: Column | Sequence[Column] | None) -> list[Column]:
    return [columns] if isinstance(columns, str | int) else list(columns or ())


def dev_or_given(folder: Path, spec: ModelSpec, files: Mapping[str, str], fix: str) -> dict[str, Examples]:
    """Every task's rows: from the file given for it, or else the dev rows of training."""
    rows = {name: file_examples(spec.task(name), file, None, None, None) for name, file in files.items()}
    if others := [name for name in spec.tasks if name not in rows]:
        rows |= dev_examples(folder, others, fix)
    return {name: rows[name] for name in spec.tasks}


def dev_examples(folder: Path, tasks: Sequence[str], fix: str) -> dict[str, Examples]:
    """Read again from where training found them: a model folder holds no data."""
    try:
        dev = _read_dev(folder, tasks)
    except MinbertError as error:
        raise MinbertError(f"The dev rows of this model cannot be read again. {error} {fix}") from error
    for examples in dev.values():
        _say_skipped(examples)
    return dev


def other_dev_rows(folder: Path, rows: Mapping[str, Examples]) -> list[str]:
    """The tasks for which a model is known to have had other dev rows than these."""
    try:
        own = _read_dev(folder, list(rows))
    except MinbertError:
        return []
    return [name for name in rows if not set(rows[name].texts) <= set(own[name].texts)]


def _read_dev(folder: Path, tasks: Sequence[str]) -> dict[str, Examples]:
    dev: dict[str, Examples] = {}
    for path in stored_configs(folder):
        config = read_draft(path).validate()
        dev |= read_dev(config, [name for name in tasks if name in config.trained_tasks])
    if missing := [name for name in tasks if name not in dev]:
        raise MinbertError(f"{folder} has no {CONFIG_FILE} with the task {quoted(missing)}.")
    return {name: dev[name] for name in tasks}


def _say_skipped(examples: Examples) -> None:
    for file in examples.files:
        for note in file.table.notes:
            say(note)
        if lines := file.unlabelled_lines:
            first = file.table.place(lines[0])
            say(f"Skipped {counted(len(lines), 'row')} without a label, the first at {first}.")
