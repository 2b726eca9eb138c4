"""Files without labels, as further training rows for a student."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from minbert.config import Source
from minbert.config.schema import Column
from minbert.corpus.corpus import TaskData
from minbert.data.examples import Examples, read_examples
from minbert.data.repeats import repeat_keys
from minbert.errors import MinbertError, quoted
from minbert.runtime.console import counted, say
from minbert.runtime.home import expanded


class Unlabelled(NamedTuple):
    tables: Sequence[object] = ()  # each `TASK=FILE`, or a file or frame for every task whose columns it has
    columns: Sequence[Column] = ()
    encoding: str | None = None


def with_unlabelled(tasks: Mapping[str, TaskData], more: Unlabelled) -> dict[str, TaskData]:
    grown = dict(tasks)
    held = [rows for task in tasks.values() for rows in (task.dev, task.test)]
    held_keys = repeat_keys(
        texts
        for rows in held
        for part in (rows.texts, *(f.unlabelled_texts for f in rows.files))
        for texts in part
    )
    for given in more.tables:
        for name, rows in _read_for_tasks(tasks, given, more).items():
            leaked = np.isin(rows.keys, held_keys)
            empty = np.array([not any(map(str.strip, texts)) for texts in rows.texts], bool)
            kept = rows.take(~leaked & ~empty)
            left_out = {"that repeat dev or test rows": (leaked & ~empty).sum(), "with no text": empty.sum()}
            notes = "".join(f", leaving out {count:,} {why}" for why, count in left_out.items() if count)
            say(f"{name}: {counted(len(kept), 'unlabelled row')} from {rows.files[0].table.name}{notes}.")
            grown[name] = replace(grown[name], train=grown[name].train.followed_by(kept))
    return grown


def _read_for_tasks(tasks: Mapping[str, TaskData], given: object, more: Unlabelled) -> dict[str, Examples]:
    names = list(tasks)
    if isinstance(given, str) and "=" in given and not Path(given).exists():
        named, given = given.split("=", 1)
        if named not in tasks:
            raise MinbertError(f'--unlabelled names the task "{named}", but the tasks are {quoted(tasks)}.')
        names = [named]
    path = Path(expanded(given)).resolve() if isinstance(given, str | Path) else None
    found, errors = {}, []
    for name in names:
        trained_on, extras = tasks[name].config.text, tasks[name].extras
        columns = list(more.columns or trained_on)
        try:
            if len(columns) != len(trained_on):
                raise MinbertError(
                    f'The task "{name}" reads {counted(len(trained_on), "text")} a row, not {len(columns)}.'
                )
            found[name] = _read(
                Source(
                    path=str(path or ""),
                    rows=given,
                    text=columns,
                    extra_columns=extras.names,
                    encoding=more.encoding,
                )
            )
            extras.require_numbers(found[name].texts, found[name].place)
        except MinbertError as error:
            errors.append(error)
    if not found:
        fix = "" if path and not path.is_file() else " Name the text's column with --column."
        raise MinbertError(f"{errors[0]}{fix}")
    return found


def _read(source: Source) -> Examples:
    (file,) = read_examples([source], lambda cells: (), need_labels=False).files
    for note in file.table.notes:
        say(note)
    origins = np.array([(0, line) for line in file.unlabelled_lines], np.int64).reshape(-1, 2)
    return Examples(file.unlabelled_texts, [None] * len(origins), [file], origins)
