"""Files without labels, as further training rows for a student."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from minbert.config import Source
from minbert.config.schema import Column
from minbert.data.examples import Examples, read_examples
from minbert.data.repeats import repeat_keys
from minbert.errors import MinbertError, quoted
from minbert.runtime.console import counted, say
from minbert.tasks.corpus import TaskData


def with_unlabelled(
    tasks: Mapping[str, TaskData], files: Sequence[str], columns: Sequence[Column]
) -> dict[str, TaskData]:
    """Each of `files` is `TASK=FILE`, or a file for every task whose text columns it has."""
    grown = dict(tasks)
    held = [rows for task in tasks.values() for rows in (task.dev, task.test)]
    held_keys = repeat_keys(
        texts
        for rows in held
        for own in (rows.texts, *(f.unlabelled_texts for f in rows.files))
        for texts in own
    )
    for given in files:
        for name, rows in _read_for_tasks(tasks, given, columns).items():
            leaked = np.isin(repeat_keys(rows.texts), held_keys)
            empty = np.array([not any(map(str.strip, texts)) for texts in rows.texts], bool)
            kept = rows.take(~leaked & ~empty)
            left_out = {"that repeat dev or test rows": (leaked & ~empty).sum(), "with no text": empty.sum()}
            notes = "".join(f", leaving out {count:,} {why}" for why, count in left_out.items() if count)
            say(f"{name}: {counted(len(kept), 'unlabelled row')} from {rows.files[0].table.name}{notes}.")
            grown[name] = replace(grown[name], train=grown[name].train.followed_by(kept))
    return grown


def _read_for_tasks(
    tasks: Mapping[str, TaskData], given: str, columns: Sequence[Column]
) -> dict[str, Examples]:
    named, equals, path = given.partition("=")
    if not equals or Path(given).exists():
        named, path = "", given
    elif named not in tasks:
        raise MinbertError(f'--unlabelled names the task "{named}", but the tasks are {quoted(tasks)}.')
    found, errors = {}, []
    for name in [named] if named else tasks:
        own = tasks[name].config.text
        try:
            if len(columns or own) != len(own):
                raise MinbertError(
                    f'The task "{name}" reads {counted(len(own), "text")} a row, not {len(columns)}.'
                )
            found[name] = _read(
                Source(path=str(Path(path).expanduser().resolve()), text=list(columns or own))
            )
        except MinbertError as error:
            errors.append(error)
    if not found:
        fix = " Name the text's column with --column." * Path(path).expanduser().is_file()
        raise MinbertError(f"{errors[0]}{fix}")
    return found


def _read(source: Source) -> Examples:
    (file,) = read_examples([source], lambda cells: (), need_labels=False).files
    for note in file.table.notes:
        say(note)
    origins = np.array([(0, line) for line in file.unlabelled_lines], np.int64).reshape(-1, 2)
    return Examples(file.unlabelled_texts, [None] * len(origins), [file], origins)
